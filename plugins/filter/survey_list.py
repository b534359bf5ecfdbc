# Copyright: the failsafe.kafka maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: survey_list
short_description: Read a list that a survey or the command line gave as text
version_added: 0.1.0
author: The failsafe.kafka maintainers (!UNKNOWN)
description:
  - Splits text at commas and line ends, trims the items and drops the blank ones. Null is the empty list.
  - A list stays as it is. Any other value becomes a list of one with its type, so that a module can refuse a name that
    YAML has turned into a number.
options:
  _input:
    description: Text, or a list.
    type: raw
    required: true
"""

EXAMPLES = r"""
- name: Describe the topics of a survey answer
  failsafe.kafka.kafka_topic_info:
    topics: "{{ 'orders, payments' | failsafe.kafka.survey_list }}"
"""

RETURN = r"""
_value:
  description: The items.
  type: list
  elements: raw
"""

from collections.abc import Callable

from ..module_utils._options.values import split_list


class FilterModule:
    def filters(self) -> dict[str, Callable[[object], list[object]]]:
        return {"survey_list": split_list}
