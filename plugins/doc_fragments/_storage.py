# Copyright: the failsafe.kafka maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  storage:
    description:
      - Where the backups are kept. A folder, V(s3://bucket/prefix), V(gs://bucket/prefix) or V(az://container/prefix).
      - A folder is on the machine that runs the module.
    type: raw
    required: true
"""

    CREDENTIALS = r"""
options:
  storage_options:
    description:
      - Settings of the object storage, under obstore's names, such as C(endpoint), C(region), C(access_key_id),
        C(secret_access_key), C(service_account), C(account_name) and C(account_key).
      - What is left out comes from the cloud's environment variables, or from the machine's or the pod's identity.
    type: dict
"""
