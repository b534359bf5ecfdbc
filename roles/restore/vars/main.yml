---
_restore_blank: ["", null]
_restore_groups: >-
  {{ restore_consumer_groups if restore_consumer_groups | string | lower in ['true', 'false', 'yes', 'no']
     else restore_consumer_groups | failsafe.kafka.survey_list }}
_restore_partition_ids: "{{ restore_partition_ids | failsafe.kafka.survey_list }}"
_restore_place: "{{ ansible_play_hosts_all.index(inventory_hostname) + 1 }}/{{ ansible_play_hosts_all | length }}"
_restore_results: >-
  {{ ansible_play_hosts | map('extract', hostvars) | selectattr('restore_result.plan', 'defined')
     | map(attribute='restore_result') }}
# A play's check_mode, or a config_file's dry_run, shows only in the result.
_restore_rehearsed: >-
  {{ ansible_check_mode or not restore_execute | bool
     or _restore_results | select('changed') | rejectattr('writes') | length > 0 }}
