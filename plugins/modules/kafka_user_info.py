#!/usr/bin/python
# Copyright: the failsafe.kafka maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kafka_user_info
short_description: List the SCRAM users of a Kafka cluster
version_added: 0.1.0
author: The failsafe.kafka maintainers (!UNKNOWN)
description:
  - Returns each user's mechanisms and iterations, which is all that Kafka tells. By default, of every user.
options:
  name:
    description: One user's name, or a list.
    type: raw
  pattern:
    description: One shell glob, or a list.
    type: raw
extends_documentation_fragment:
  - failsafe.kafka._connection
  - failsafe.kafka._attributes.info
"""

EXAMPLES = r"""
- name: List the application users
  failsafe.kafka.kafka_user_info:
    pattern: app-*
  register: found
"""

RETURN = r"""
users:
  description: The users, sorted by name.
  returned: success
  type: list
  elements: dict
  sample: [{name: billing, credentials: [{mechanism: SCRAM-SHA-512, iterations: 4096}]}]
missing:
  description: Those of O(name) who have no SCRAM credential.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._accounts.users.resource import describe_users
from ..module_utils._task.options import Spec
from ..module_utils._task.runner import run_query

OPTIONS: Spec = {"name": {"type": "raw"}, "pattern": {"type": "raw"}}


def main() -> None:
    run_query(describe_users, OPTIONS)


if __name__ == "__main__":
    main()
