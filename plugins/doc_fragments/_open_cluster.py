# Copyright: the failsafe.kafka maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  open_cluster:
    description:
      - The brokers' C(allow.everyone.if.no.acl.found). Kafka hides its value, so the task infers it, and asks for this
        option only when it cannot and the answer matters. A value that the cluster contradicts is an error.
      - Also read from E(KAFKA_OPEN_CLUSTER).
    type: bool
"""
