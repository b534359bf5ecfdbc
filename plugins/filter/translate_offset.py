# Copyright: the failsafe.kafka maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: translate_offset
short_description: The offset that a record has after a restore
version_added: 0.2.0
author: The failsafe.kafka maintainers
description:
  - A restore with O(failsafe.kafka.kafka_restore#module:offsets=new) may move records to other offsets. This gives the
    new offset for an old one, for a consumer that keeps its position outside Kafka.
  - An old offset that held no record gives the offset of the next record.
  - Where the restore warned that its map is coarse, the result may be too low, and is never too high.
positional: offset_map, topic, partition
options:
  _input:
    description: The offset before the restore.
    type: int
    required: true
  offset_map:
    description: The C(offset_map) that M(failsafe.kafka.kafka_restore) returned.
    type: dict
    required: true
  topic:
    description: The name that the topic was restored under.
    type: str
    required: true
  partition:
    description: The partition's number.
    type: int
    required: true
"""

EXAMPLES = r"""
- name: Show where the job must go on
  ansible.builtin.debug:
    msg: "{{ 5000 | failsafe.kafka.translate_offset(restored.offset_map, 'orders', 0) }}"
"""

RETURN = r"""
_value:
  description: The offset after the restore.
  type: int
"""

from bisect import bisect_right
from collections.abc import Callable, Mapping
from typing import Any

from ansible.errors import AnsibleFilterError

from ..module_utils._units import whole_number


def translate_offset(offset: object, offset_map: object, topic: object, partition: object) -> int:
    old = whole_number(offset)
    if old is None or old < 0:
        raise AnsibleFilterError(
            f"translate_offset takes an offset, which is a whole number from 0, and not {offset!r}"
        )
    if not isinstance(offset_map, Mapping) or str(topic) not in offset_map:
        raise AnsibleFilterError(
            f"offset_map has no topic {topic}. Give a restore's offset_map, and a topic that it restored"
        )
    partitions = offset_map[str(topic)]
    if not partitions:
        return old
    if (rows := partitions.get(str(partition))) is None:
        raise AnsibleFilterError(f"Partition {partition} of {topic} was not restored")
    first_old, first_new, length = rows[max(bisect_right(rows, old, key=lambda row: row[0]) - 1, 0)]
    return int(first_new + min(max(old - first_old, 0), length))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"translate_offset": translate_offset}
