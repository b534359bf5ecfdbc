---
restore_blank: ["", null]
# A survey gives a list as text, separated by commas or lines.
restore_item: '[^\s,]+'
restore_lists:
  topics: "{{ restore_topics | regex_findall(restore_item) if restore_topics is string else restore_topics }}"
  pattern: "{{ restore_pattern | regex_findall(restore_item) if restore_pattern is string else restore_pattern }}"
  exclude: "{{ restore_exclude | regex_findall(restore_item) if restore_exclude is string else restore_exclude }}"
  allow: "{{ restore_allow | regex_findall(restore_item) if restore_allow is string else restore_allow }}"
  partition_ids: >-
    {{ restore_partition_ids | regex_findall(restore_item) if restore_partition_ids is string
       else restore_partition_ids }}
  # A group's name may hold spaces, and one answer may be "true" or "false".
  consumer_groups: >-
    {{ restore_consumer_groups | regex_findall('[^\r\n,]+') | map('trim') | select
       if restore_consumer_groups is string and restore_consumer_groups is search('[\n,]')
       else restore_consumer_groups }}
restore_place: "{{ ansible_play_hosts_all.index(inventory_hostname) + 1 }}/{{ ansible_play_hosts_all | length }}"
restore_rehearsing: "{{ ansible_check_mode or not restore_execute | bool }}"
restore_results: >-
  {{ ansible_play_hosts | map('extract', hostvars) | selectattr('restore_result.plan', 'defined')
     | map(attribute='restore_result') }}
