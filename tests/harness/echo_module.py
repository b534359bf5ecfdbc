"""A module that reports how it was run, to test `run_module` apart from the collection."""

from __future__ import annotations

import os
import time

from ansible.module_utils.basic import AnsibleModule

if __name__ == "__main__":
    module = AnsibleModule({"sleep": {"type": "float", "default": 0}}, supports_check_mode=True)
    time.sleep(module.params["sleep"])
    module.warn("mind the gap")
    module.exit_json(check=module.check_mode, kafka=[name for name in os.environ if name.startswith("KAFKA_")])
