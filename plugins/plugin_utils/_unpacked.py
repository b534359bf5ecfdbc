# Copyright: the failsafe.kafka maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
"""What a local task sends to Python in place of a packed module. Packing and compiling take most of a short task."""

from __future__ import annotations

import importlib
import inspect
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ansible import release

from ..module_utils._task import in_place
from ._versions import CORE

SWITCH = "FAILSAFE_KAFKA_PACK_MODULES"
_LOADER = "ansible.module_utils._internal._ansiballz._loader"
_LOADER_PARAMETERS = {"json_params", "profile", "extensions", "module_fqn", "modlib_path"}
_PROFILE = "legacy"
# Python puts the working directory first on its path, where a playbook's files could pass for libraries.
_SCRIPT = """\
import sys
sys.path[:] = [folder for folder in sys.path if folder not in ("", ".")]
import runpy
runpy.run_path({launcher!a})["launch"]({ansible_folder!a}, {module_file!a}, {options!a})
"""


def can_run_in_place() -> bool:
    """It leans on private parts of ansible-core, so anything unexpected there has the module packed as usual."""
    if os.environ.get(SWITCH) or not (2, 19) <= CORE <= (2, 22):
        return False
    try:
        parameters = inspect.signature(importlib.import_module(_LOADER).run_module).parameters
        unpacked_module("", {}, "")
    except (ImportError, AttributeError, TypeError):
        return False
    required = {name for name, each in parameters.items() if each.default is each.empty}
    return required - {"secrets"} <= _LOADER_PARAMETERS <= parameters.keys()


def unpacked_module(module_file: str, arguments: Mapping[str, Any], interpreter: str) -> Any:
    """In the form that an action plugin's `_configure_module` returns."""
    encoding = importlib.import_module("ansible.module_utils.common.json")
    encoder = encoding.get_module_encoder(_PROFILE, encoding.Direction.CONTROLLER_TO_MODULE)
    encoded = json.dumps({"ANSIBLE_MODULE_ARGS": arguments}, cls=encoder)
    options: dict[str, object] = {"json_params": encoded.encode(), "profile": _PROFILE, "extensions": {}}
    if CORE >= (2, 22):
        masker = importlib.import_module("ansible.module_utils.secrets")._secret_masker
        options["secrets"] = frozenset(masker.secrets_in_json(encoded))
    script = _SCRIPT.format(
        launcher=in_place.__file__,
        ansible_folder=str(Path(release.__file__).parent),
        module_file=module_file,
        options=options,
    )
    return importlib.import_module("ansible.executor.module_common")._BuiltModule(
        b_module_data=script.encode(), module_style="new", shebang=f"#!{interpreter}", serialization_profile=_PROFILE
    )
