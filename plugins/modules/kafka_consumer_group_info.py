#!/usr/bin/python
# Copyright: the failsafe.kafka maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kafka_consumer_group_info
short_description: List Kafka groups with their members, offsets and lag
version_added: 0.1.0
author: The failsafe.kafka maintainers (!UNKNOWN)
description:
  - Describes classic, KIP-848, share and streams groups in one shape. Without O(name) or O(group_pattern), all of them.
  - With O(topics) or O(pattern), only the groups that have an offset in those topics or live members on them, and
    only their offsets there.
options:
  name:
    description: Group ids, one or a list. One that the caller may not describe is an error.
    type: raw
    aliases: [groups]
  group_pattern:
    description: Shell globs, one or a list, over the groups that the caller may see.
    type: raw
  type:
    description: Only groups of this type. V(consumer) is KIP-848.
    type: str
    choices: [classic, consumer, share, streams]
  states:
    description: Only groups in these states.
    type: list
    elements: str
    choices: [empty, stable, preparing_rebalance, completing_rebalance, assigning, reconciling, not_ready]
  members:
    description: Whether to return the members.
    type: bool
    default: true
  offsets:
    description: Whether to return the offsets and the lag.
    type: bool
    default: true
extends_documentation_fragment:
  - failsafe.kafka._connection
  - failsafe.kafka._attributes.info
  - failsafe.kafka._selection
"""

EXAMPLES = r"""
- name: Who reads orders?
  failsafe.kafka.kafka_consumer_group_info:
    bootstrap_servers: localhost:9092
    topics: orders
  register: readers

- name: Wait until billing has caught up
  failsafe.kafka.kafka_consumer_group_info:
    name: billing
  register: billing
  until: billing.groups[0].lag == 0
  retries: 60
"""

RETURN = r"""
groups:
  description: The groups, sorted by name.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The group id.
      type: str
    type:
      description: V(classic), V(consumer), V(share) or V(streams).
      type: str
    state:
      description: One of the choices of O(states).
      type: str
    coordinator:
      description: The id of the broker that holds the group.
      type: int
    protocol_type:
      description: Such as V(consumer) or V(connect). Empty for a group that has only ever committed offsets.
      type: str
    assignor:
      description: The assignment strategy in force, if any.
      returned: with O(members)
      type: str
    members:
      description:
        - Each with C(id), C(instance_id), C(client_id), C(host), C(topics) and C(assignment).
        - C(topics) is null while a classic group rebalances.
      returned: with O(members)
      type: list
      elements: dict
    offsets:
      description:
        - Each with C(topic), C(partition), C(offset), C(metadata) and C(member), the log's C(start_offset) and
          C(end_offset), C(lag), and C(expired), which counts the records that left the log unread.
        - A share group's C(offset) is that of its oldest unacknowledged record.
      returned: with O(offsets)
      type: list
      elements: dict
    lag:
      description: The sum over C(offsets). Null when a partition is offline.
      returned: with O(offsets)
      type: int
absent:
  description: The named groups that do not exist.
  returned: success
  type: list
  elements: str
complete:
  description: False when the caller's rights may hide groups, members or offsets. A warning names the missing right.
  returned: success
  type: bool
"""

from ..module_utils._groups.info import query_groups
from ..module_utils._model.groups import GROUP_STATES, GROUP_TYPES
from ..module_utils._task.options import SELECTION_OPTIONS, Spec
from ..module_utils._task.runner import run_query

OPTIONS: Spec = {
    **SELECTION_OPTIONS,
    "name": {"type": "raw", "aliases": ["groups"]},
    "group_pattern": {"type": "raw"},
    "type": {"type": "str", "choices": list(GROUP_TYPES)},
    "states": {"type": "list", "elements": "str", "choices": list(GROUP_STATES)},
    "members": {"type": "bool", "default": True},
    "offsets": {"type": "bool", "default": True},
}


def main() -> None:
    run_query(query_groups, OPTIONS)


if __name__ == "__main__":
    main()
