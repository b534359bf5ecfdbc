---
# An AWX survey answers in text: a list comes as "a,b" or one item a line, and a question left blank as "".
backup_list_item: '[^,\s]+'
backup_topic_list: "{{ backup_topics | regex_findall(backup_list_item) if backup_topics is string else backup_topics }}"
backup_pattern_list: >-
  {{ backup_pattern | regex_findall(backup_list_item) if backup_pattern is string else backup_pattern }}
backup_exclude_list: >-
  {{ backup_exclude | regex_findall(backup_list_item) if backup_exclude is string else backup_exclude }}
backup_allow_list: "{{ backup_allow | regex_findall(backup_list_item) if backup_allow is string else backup_allow }}"
backup_shared_by_play: "{{ ansible_play_hosts_all | length > 1 and not backup_shard }}"
