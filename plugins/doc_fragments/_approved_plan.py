# Copyright: the failsafe.kafka maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  approved_plan:
    description:
      - An earlier run's RV(ignore:plan), as a mapping or as JSON text. The task then does that and no more.
      - Another cluster, or a topic that was created anew since, is refused as C(drift).
        An empty, null, edited or damaged plan is an error.
    type: raw
"""
