"""Build the docs site: the guides, and the reference of every module, role and filter. A dead link fails it."""

from __future__ import annotations

import argparse
import shutil
import tempfile
from pathlib import Path

from tests.support.checkout import command, copy_project
from tests.support.environment import ROOT

GUIDES = ("docs", "README.md", "CONTRIBUTING.md", "CHANGELOG.rst")
CONFIGURATION = """
project = "failsafe.kafka"
extensions = ["myst_parser", "sphinx_antsibull_ext"]
html_theme = "sphinx_ansible_theme"
pygments_style = "ansible"
myst_heading_anchors = 3
html_show_copyright = False
"""
INDEX = """
failsafe.kafka
==============

.. toctree::
   :glob:
   :maxdepth: 1

   README
   docs/start/*
   docs/topics/*
   docs/backups/*
   docs/safety/*
   docs/playbooks/*
   docs/cluster/*
   reference/index
   docs/internals/*
   CONTRIBUTING
   CHANGELOG
"""


def main():
    parser = argparse.ArgumentParser(prog="uv run --group docs python -m tests.docs_site", description=__doc__)
    parser.add_argument("site", nargs="?", type=Path, default=ROOT / ".site", help="where to put it (.site)")
    site = parser.parse_args().site.resolve()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        copy_project(folder / "ansible_collections/failsafe/kafka", "plugins", "roles", "meta", "galaxy.yml")
        source = copy_project(folder / "source", *GUIDES)
        (source / "conf.py").write_text(CONFIGURATION)
        (source / "index.rst").write_text(INDEX)
        (source / "reference").mkdir(mode=0o755)
        reference = ("collection", "--use-current", "--squash-hierarchy", "--fail-on-error")
        environment = {"ANSIBLE_COLLECTIONS_PATH": folder}
        command("antsibull-docs", *reference, "--dest-dir", source / "reference", "failsafe.kafka", env=environment)
        shutil.rmtree(site, ignore_errors=True)
        # The reference also links to Ansible's own site, which a build without the internet cannot check.
        command("sphinx-build", "-q", "-W", "--keep-going", "-D", "suppress_warnings=ref.ref", source, site)
    print(f"The site is at {site / 'index.html'}")


if __name__ == "__main__":
    main()
