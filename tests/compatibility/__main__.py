"""Write down what a release returns for the tasks in tasks.py."""

from __future__ import annotations

import argparse
import json
import os
import tempfile
from contextlib import closing
from pathlib import Path

from tests.localkafka.processes import OwnedFolder
from tests.support import shared
from tests.support.client import Client
from tests.support.modules import ModuleRunner, Zygote

from .tasks import PINS, SCENARIOS, key_paths, placeholders, replaced


def record(scenario, run, client, folder):
    for label, module, args in scenario(client, folder):
        checked, result = run(module, args, check=True), run(module, args)
        pin = {"module": module, "failed": result["failed"], "changed": result["changed"]}
        print(label, result.get("msg", ""))
        pin |= {"keys": " ".join(sorted(key_paths(result))), "keys_in_check_mode": " ".join(sorted(key_paths(checked)))}
        if "plan" in checked:
            plan = {key: value for key, value in checked["plan"].items() if key != "digest"}
            pin["plan"] = replaced(plan, [(value, word) for word, value in placeholders(client, folder, plan).items()])
        if result.get("undo"):
            pin["undo_id_prefix"] = result["undo"]["backup_id"].rpartition("-")[0]
        yield label, pin


def main():
    parser = argparse.ArgumentParser(prog="PYTHONPATH=.dev python -m tests.compatibility", description=__doc__)
    parser.add_argument("checkout", type=Path, help="a checkout of the release")
    release, pins = parser.parse_args().checkout.resolve(), {}
    with closing(OwnedFolder()) as owned, closing(Zygote(release / ".dev", warm=False)) as zygote:
        os.environ[shared.FOLDER_VARIABLE] = str(owned.path)
        for scenario, name in SCENARIOS.items():
            cluster = shared.start(name)
            with shared.locked(name, False), Client(cluster) as client, tempfile.TemporaryDirectory() as folder:
                pins[scenario.__name__] = dict(record(scenario, ModuleRunner(zygote, cluster), client, Path(folder)))
    PINS.write_text(json.dumps(pins, indent=1) + "\n")


if __name__ == "__main__":
    main()
