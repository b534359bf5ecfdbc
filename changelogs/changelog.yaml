---
ancestor: null
releases:
  0.1.0:
    changes:
      release_summary: The first release. Backups, saved plans and the journal each
        have format 1.
    release_date: '2026-12-25'
  0.2.0:
    changes:
      bugfixes:
        - A record that something else wrote to the journal is a warning, and no longer
          fails every task. A damaged entry fails only the tasks that need it, and
          names its repair. A superseded entry of a later format is ignored.
        - A storage URL with a space or a quote before it is refused, and no longer
          taken for a local folder. The roles drop spaces around a value.
        - A task whose journal is deleted while it runs creates it again, and still
          reverts the configs that it borrowed.
        - Configs are never borrowed on a topic that was created anew while the task
          waited.
        - Every config change that makes Kafka keep less passes the guards, and so
          does a value that they cannot read.
        - Keep rules no longer remove a fresh undo, the last backup with records,
          or a backup that an unfinished restore needs.
        - No part of a storage URL's credentials is shown.
        - Reading a tiered topic on Kafka 3.7 no longer interrupts the broker's remote
          read, which could break other consumers.
        - The roles work with variables as AWX writes them, and a later job of a workflow
          no longer inherits an applied plan.
        - kafka_records - a tombstone is written to whichever partitions hold the
          key.
        - kafka_restore - check mode validates every config that the restore borrows,
          before a topic is replaced.
      major_changes:
        - A deletion with ``backup_to`` shuts writers out for its last step, so that
          no acknowledged record is lost.
        - Backups are written in format 2, whose cost does not grow with their number.
          Format 1 still opens. Release 0.1.0 cannot read format 2, so upgrade all
          jobs that use one storage together.
        - Everything that takes a storage takes ``encryption_key``.
        - The ``awx_setup`` playbook sets AWX up. ``KAFKA_PINNED_OPTIONS`` sets safeguards
          that no variable can lift.
        - kafka_backup - add ``follow``, ``interval``, ``full``, ``erase_keys``, and
          keep rules by hour, day, week and month.
        - kafka_restore - ``undo`` takes a task's undo result. ``offsets`` set to
          ``original`` keeps every offset, and ``on_conflict`` set to ``merge`` keeps
          the records that were written since. The ``undo`` playbook does this by
          id.
      minor_changes:
        - A limit on logins a second, as on Amazon MSK, is waited out.
        - A task with ``backup_to`` warns if its undo backup could not be restored
          on this cluster with this login.
        - An undo records who took it and why, and keep rules spare it for ``keep_undo``.
        - Clusters that offer older API versions, such as Redpanda and Azure Event
          Hubs, are no longer refused as older than Kafka 2.8. A request that a cluster
          lacks is refused in check mode, with the nearest thing that works.
        - Logins and trust stores that ``KAFKA_OPTS`` names are used, as in Kafka's
          own tools.
        - Plans name the groups that will skip records or read them again, and count
          committed records.
        - Set ``KAFKA_DEBUG_LOG`` to a file's path to log each request's API, broker,
          errors and retries.
        - The ``doctor`` playbook prints which jobs work with a cluster, a login and
          a storage.
        - The audit reports topics that have vanished or shrunk, and writes its figures
          for Prometheus.
        - The journal is created with whichever configs and replication factor the
          cluster accepts.
        - The surveys' questions about safeguards have new variables, which end in
          ``_answer``. Load the surveys again, so that a blank answer no longer replaces
          a template's variable.
        - kafka_acl, kafka_quota - add ``prune``. The export includes quotas.
        - kafka_records_info - read a backup, and search by key.
      release_summary: An undo takes one line and brings every record back at its
        original offset. Backups can be continuous, encrypted, read and erased. The
        collection runs on ansible-core 2.15 and later.
    fragments:
      - managed-services.yml
      - undo.yml
    modules:
      - description: Find which jobs a Kafka cluster, a login and a storage allow
        name: kafka_doctor_info
        namespace: ''
      - description: Add or retire a key of an encrypted backup storage
        name: kafka_storage_key
        namespace: ''
    plugins:
      filter:
        - description: What this collection's roles work out from their modules' results
          name: _for_roles
          namespace: null
        - description: The offset that a record has after a restore
          name: translate_offset
          namespace: null
      lookup:
        - description: The variables of one of this collection's roles, in one form
          name: _role_input
          namespace: null
    release_date: '2026-12-29'
