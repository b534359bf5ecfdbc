# Copyright: the failsafe.kafka maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: _for_roles
short_description: What this collection's roles work out from their modules' results
version_added: 0.2.0
author: The failsafe.kafka maintainers (!UNKNOWN)
description:
  - For this collection's own roles only. It may change in any release.
positional: function
options:
  _input:
    description: The function's first argument.
    type: raw
    required: true
  function:
    description: The function to call. Further arguments go to it.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Show the outcome
  ansible.builtin.debug:
    msg: "{{ truncate_result | failsafe.kafka._for_roles('summary', 'truncate', _truncate_input) }}"
"""

RETURN = r"""
_value:
  description: What the function returns.
  type: raw
"""

from collections.abc import Callable
from typing import Any


def for_roles(value: object, function: str, *arguments: object, **keywords: object) -> Any:
    from ..plugin_utils import _role_filters

    return getattr(_role_filters, function)(value, *arguments, **keywords)


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"_for_roles": for_roles}
