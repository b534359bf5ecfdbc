---
_backup_shared_by_play: "{{ ansible_play_hosts_all | length > 1 and _backup_input.shard is undefined }}"
_backup_place: "{{ ansible_play_hosts_all.index(inventory_hostname) + 1 }}/{{ ansible_play_hosts_all | length }}"
_backup_default_id: >-
  {{ 'awx-' ~ awx_workflow_job_id if _backup_input.shard is defined and awx_workflow_job_id is defined
     else backup_shared_id if _backup_shared_by_play else omit }}
