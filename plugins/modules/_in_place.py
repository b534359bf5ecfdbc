#!/usr/bin/python
# Copyright: the failsafe.kafka maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: _in_place
short_description: Internal, not for playbooks
version_added: 0.1.0
author: The failsafe.kafka maintainers (!UNKNOWN)
description:
  - On a local connection, the collection's action plugin sends this in place of the task's module, which it then runs
    from where the collection is installed. That spares packing and compiling code that the task may never use.
"""

EXAMPLES = r"""
- name: A local task takes this way by itself
  failsafe.kafka.kafka_topic_info:
    topics: orders
"""

import os

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._task.in_place import MODULE_VARIABLE, run_installed


def main() -> None:
    if path := os.environ.get(MODULE_VARIABLE):
        run_installed(path)
    AnsibleModule(argument_spec={}).fail_json(msg="This module is internal. Use the one that does what you need")


if __name__ == "__main__":
    main()
