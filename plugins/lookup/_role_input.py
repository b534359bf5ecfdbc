# Copyright: the failsafe.kafka maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: _role_input
short_description: The variables of one of this collection's roles, in one form
version_added: 0.2.0
author: The failsafe.kafka maintainers (!UNKNOWN)
description:
  - For this collection's own roles only. It may change in any release.
  - It trims text, drops blanks, splits lists, reads booleans, adds a survey's answers, and checks the approved plan.
options:
  _terms:
    description: The role's name.
    required: true
"""

EXAMPLES = r"""
- name: Read the role's variables
  ansible.builtin.set_fact:
    _truncate_input: "{{ lookup('failsafe.kafka._role_input', 'truncate') }}"
"""

RETURN = r"""
_raw:
  description: One mapping, by the variables' names less the role's.
  type: list
  elements: dict
"""

from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.lookup import LookupBase

from ..module_utils._errors import InputError
from ..plugin_utils._roles import variables_of
from ..plugin_utils._versions import require_core, why_python_is_too_old

# The result becomes a fact, which Ansible may print.
_SECRETS = ("storage_options", "encryption_key")


class LookupModule(LookupBase):
    def run(self, terms: list[str], variables: Any = None, **kwargs: Any) -> list[dict[str, Any]]:
        require_core()
        if too_old := why_python_is_too_old():
            raise AnsibleError(too_old)
        from ..plugin_utils._role_input import ANSWER, role_input

        (role,) = terms
        specs = {name: spec for name, spec in variables_of(role).items() if name not in _SECRETS}
        names = [name for own in specs for name in (own, own + ANSWER) if f"{role}_{name}" in variables]
        template: Any = self._templar and self._templar.template
        given = {name: template(variables[f"{role}_{name}"]) for name in names}
        defaults = {name: spec["default"] for name, spec in specs.items() if "default" in spec}
        try:
            return [role_input(role, given, defaults, check_mode=bool(variables.get("ansible_check_mode")))]
        except InputError as error:
            raise AnsibleError(str(error)) from None
