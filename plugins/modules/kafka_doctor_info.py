#!/usr/bin/python
# Copyright: the failsafe.kafka maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kafka_doctor_info
short_description: Find which jobs a Kafka cluster, a login and a storage allow
version_added: 0.2.0
author: The failsafe.kafka maintainers (!UNKNOWN)
description:
  - Asks the cluster which APIs it offers, which rights the login has, and which changes its rules would accept.
    It changes nothing.
  - Rights and rules can differ from topic to topic, so the answers hold for one topic, which RV(topic) names.
  - The guards of a task, such as C(protected) or C(in_use), are not judged. Run that task in check mode to see them.
options:
  topic:
    description: The topic to ask about. By default, the first visible topic whose name does not start with C(_).
    type: raw
  storage:
    description: The folder or URL that backups would go to.
    type: raw
extends_documentation_fragment:
  - failsafe.kafka._connection
  - failsafe.kafka._attributes.info
  - failsafe.kafka._storage.credentials
"""

EXAMPLES = r"""
- name: Require that a deletion of orders could be undone
  failsafe.kafka.kafka_doctor_info:
    bootstrap_servers: localhost:9092
    topic: orders
    storage: s3://kafka-backups/prod
  register: doctor
  failed_when: >-
    doctor is failed or
    doctor.jobs | selectattr('job', 'in', ['backup', 'restore']) | rejectattr('works') | length > 0
"""

RETURN = r"""
cluster_id:
  description: The cluster's id.
  returned: success
  type: str
topic:
  description: The topic that was asked about. Null if the login sees none.
  returned: success
  type: str
jobs:
  description: An entry for each job.
  returned: success
  type: list
  elements: dict
  contains:
    job:
      description:
        - V(create), V(expire), V(delete), V(truncate), V(truncate_compacted), V(backup), V(restore) or V(protect).
        - An undo takes V(backup) and V(restore).
      type: str
    works:
      description: Whether nothing was found in its way.
      type: bool
    reason:
      description: The missing API or right, or the rule, that stops it. Null if it works.
      type: str
notes:
  description: What could not be tried, and what the jobs need besides.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._audit.doctor import query_doctor
from ..module_utils._task.options import Spec
from ..module_utils._task.runner import run_query
from ..module_utils._task.storage_options import STORAGE_CREDENTIAL_OPTIONS

OPTIONS: Spec = {**STORAGE_CREDENTIAL_OPTIONS, "topic": {"type": "raw"}, "storage": {"type": "raw"}}


def main() -> None:
    run_query(query_doctor, OPTIONS)


if __name__ == "__main__":
    main()
