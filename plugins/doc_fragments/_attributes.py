# Copyright: the failsafe.kafka maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options: {}
notes:
  - Every result has C(requests), the number of requests sent by API, and C(writes), how many of them could change
    something.
  - A task that fails part-way lists its changes as C(made), C(partly_made) and C(not_made). Run it again to finish.
attributes:
  check_mode:
    description: Makes the same plan, passes the same guards and asks the broker's opinion, but writes nothing.
    support: full
  diff_mode:
    description: Shows each change key by key, with what it would lose.
    support: full
"""

    INFO = r"""
options: {}
attributes:
  check_mode:
    description: Only reads, so check mode makes no difference.
    support: full
  diff_mode:
    description: Changes nothing, so there is no diff.
    support: N/A
    details: This module only reads.
"""
