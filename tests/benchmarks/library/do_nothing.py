"""A module that takes the benchmark's arguments and does nothing: what Ansible itself costs."""

from __future__ import annotations

from ansible.module_utils.basic import AnsibleModule

if __name__ == "__main__":
    options = {"bootstrap_servers": {"type": "str"}, "topics": {"type": "raw"}}
    AnsibleModule(options, supports_check_mode=True).exit_json(changed=False)
