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
  0.3.0:
    changes:
      breaking_changes:
        - 'A deletion with ``backup_to`` is refused as ``unfenced`` unless its write
          fence is proven. Grant Write and AlterConfigs on the topic and the use of
          the journal. Where the cluster does not allow the fence, as on Confluent
          Cloud, Event Hubs and Redpanda, stop the producers and set ``fence: false``.'
        - 'A loss with ``backup_to`` is refused if this cluster would refuse its undo.
          To go ahead, set ``allow: [unrestorable]``.'
        - A new folder in ``storage`` or ``backup_to`` is closed to other users. To
          share one, make it beforehand with mode 2770.
        - '``KAFKA_PINNED_OPTIONS`` is refused if it has a key twice, a null, or a
          value that cannot be read. Write each key once, with a value.'
        - '``backup_to`` refuses a topic that holds records of an unfinished restore.
          Finish or abandon that restore first.'
        - '``pattern`` and ``prune`` no longer delete, truncate or shorten the state
          topics of Kafka Streams, Kafka Connect, MirrorMaker, Schema Registry, Debezium,
          ksqlDB and Cruise Control, and list them in ``spared``. Name them in ``topics``
          to take them.'
        - '``require_consumed`` refuses a topic in which no group has a position.
          Add ``backup_to``, or turn it off.'
        - '``storage_options`` no longer turns the ``KAFKA_STORAGE_*`` variables off;
          they fill in what it leaves out. Unset those that a task must not use.'
        - '``storage`` and ``backup_to`` refuse a name that looks remote or holds
          an unfilled variable, such as ``s3:bucket``, ``user@host:/srv`` or ``$DIR/kafka``.
          To reach a folder that has such a name, write ``file://`` and its whole
          path.'
        - all modules - an option for TLS or for a login, such as ``ca_path``, ``validate_certs``
          or ``sasl_username``, is an error if ``security_protocol`` is not set or
          would leave it unused. Set ``security_protocol``, or remove the option or
          its ``KAFKA_*`` variable. Nor can ``security_protocol`` turn off the TLS
          that ``client_properties`` asks for.
        - all modules - under ``SASL_PLAINTEXT``, a ``sasl_username`` no longer implies
          PLAIN. Give ``sasl_mechanism``.
        - all modules - under ``SASL_SSL``, an ``oauth_token_url`` on another host
          must be ``https``.
        - awx_setup - the backup's survey no longer asks how many backups to keep,
          since any launcher could remove backups that way. The scheduled backup has
          a template of its own. Remove the question ``backup_keep_last_answer`` from
          a survey that an earlier setup made.
        - awx_setup - the job templates of ``decommission``, ``protect``, ``restore``,
          ``truncate`` and ``undo`` change nothing outside their workflow, and no
          template prompts for variables or credentials. Run the setup again, and
          launch the workflows. To execute without approval, set a variable such as
          ``truncate_require_plan`` to false on the template.
        - 'kafka_acl - a ``principal`` that Kafka''s defaults never make, such as
          ``User:svc-*``, and any change under Amazon MSK''s IAM are refused. So is
          a listed Deny that exists and matches nobody. Correct the name, or set ``allow:
          [unverified]``.'
        - 'kafka_acl - a revocation that would let someone in is refused. Leave the
          resource an ACL, list a Deny that ``exclusive`` or ``prune`` is meant to
          remove with ``state: absent``, or set ``allow: [lockout]``.'
        - 'kafka_backup - ``allow: [in_use]`` no longer lets a keep rule remove a
          backup that a restore needs. Abandon that restore, or remove the backup
          by its ``backup_id``.'
        - kafka_backup - ``erase_keys`` keeps to one cluster's backups, and connects
          if ``bootstrap_servers`` is set. Without a cluster, give ``cluster_id``
          if several clusters' backups hold the topic. It takes at most 10,000 keys,
          so split a longer list. Once it has run, release 0.2.0 cannot back up into
          that storage, so upgrade every job first.
        - kafka_backup - ``keep_within`` and ``keep_undo`` refuse a bare ``m``, which
          other tools read as months. Write ``6min`` or ``186d``. ``keep_last`` takes
          only a number; in place of ``unlimited``, write ``-1``.
        - kafka_backup - a ``pattern`` also matches names that start with ``_``, such
          as ``_schemas``, and the result ``passed_over`` is gone. To leave those
          out as before, add ``_*`` to ``exclude``. The same holds for kafka_protection_info.
        - 'kafka_backup - a backup with ``pattern: "*"`` also saves the cluster''s
          ACLs, quotas, dynamic configs and user names, and fails if it may not read
          them. Give its login DescribeConfigs on the cluster and on the groups, or
          set ``allow: [unverified]``.'
        - kafka_backup - a finished ``backup_id`` is refused if it holds other topics
          or an earlier topic of the name, or if it is not whole. Give another ``backup_id``.
        - kafka_backup - a keep rule that may not delete fails the task after the
          backup is taken. Give the storage's login that right, or leave out ``keep_last``
          and the other rules.
        - kafka_backup - if the caller cannot see the ACLs, the groups' positions
          or some topics of a ``pattern``, or if a transaction outlasts ``timeout``,
          the task saves the rest and fails. Grant Describe, or add ``unverified``
          to ``allow``. It also fails over a gap, and over a topic whose restore is
          unfinished. For a topic with unlimited retention, it needs Read on the journal
          to tell that.
        - kafka_backup - inside an AWX job, a folder as ``storage`` is refused. If
          it is a mounted volume, add ``local_storage`` to ``allow``.
        - 'kafka_backup - keep rules remove only the backups that were taken with
          the same ``topics``, ``pattern`` and ``exclude``. A backup of an earlier
          release counts only if it holds the same topics as the job''s newest. Remove
          the others with ``state: absent`` and their ``backup_id``. Upgrade every
          job and restore that shares a storage together.'
        - kafka_backup - the result ``missing_shares`` is now ``missing_shards``.
        - 'kafka_backup, kafka_records, kafka_records_info - a key in ``erase_keys``,
          ``records`` or ``keys`` that cannot match the form of the topic''s keys
          is an error. Give it as the topic stores it, or exactly with ``key_format:
          base64``. ``keys`` takes at most 10,000.'
        - 'kafka_backup, kafka_storage_key - ``erase_keys`` and ``state: absent``
          of a key fail, after doing the rest, while a copy stays that they cannot
          reach. In a bucket with versions, delete the old versions and run the task
          again.'
        - 'kafka_config - ``update_sensitive`` defaults to the new ``on_change``,
          which sends a new secret and keeps a salted hash of it in the journal. The
          first run sends each secret once more. Set ``update_sensitive: on_create``
          for the old behaviour, or if the caller may not use the journal.'
        - 'kafka_consumer_group - ``to_time`` needs a zone and must not be in the
          future. An offset past the log''s end in ``to_offset``, ``offsets`` or ``offsets_file``
          is an error; write ``to: latest``. A ``group_pattern`` that may miss hidden
          groups needs ``allow: [unverified]``.'
        - 'kafka_delegation_token - ``state: absent`` is refused if the caller may
          not see every token that it could match. Name the caller as ``owner`` or
          among ``renewers``, or set ``allow: [unverified]``.'
        - kafka_leader_election - the task fails if a chosen partition stays offline.
          Narrow ``topics`` or ``partition_ids`` to leave it out. An unclean election
          takes another system's state topic only if ``topics`` names it.
        - 'kafka_protection - ``state: absent`` fails if another ACL would still protect
          the topic. Name that prefix under ``prefixes`` too. ``configs: true`` fails
          where a topic''s retention cannot be pinned; run it as a super user.'
        - 'kafka_protection - under Amazon MSK''s IAM, Strimzi or another authorizer,
          and for ``topics`` that the caller may not describe, the task is refused.
          Mend the cause that it names, or set ``allow: [unverified]``.'
        - 'kafka_protection - unless ``close_cluster_delete`` is given, Delete on
          the cluster is denied where anyone has it. With ``close_cluster_delete:
          false`` the task fails while that right passes the protection, so leave
          the option out.'
        - kafka_protection_info - ``holes`` now also lists a ``pattern`` that matches
          no topic or matches topics that the caller may not describe, a newest backup
          that is not whole, and another tool's change that makes a topic keep less.
          If ``audit_fail_on_holes`` then fails, mend the cause, or leave those topics
          out with ``exclude``.
        - kafka_quorum_voter - ``listeners`` that differ from those of a present voter
          are an error. Leave them out.
        - kafka_quota - a ``user`` that starts with ``User:`` is an error, since it
          limited nobody. Give the name alone.
        - kafka_reassignment, kafka_topic - lowering ``replication_factor`` below
          ``min.insync.replicas`` is an error. Lower that first.
        - 'kafka_records - ``before_time`` needs a zone; end it with ``Z`` to keep
          its meaning. A ``before_time`` in the future and a ``before_offset`` past
          the end are errors; use ``all: true``, or narrow the task with ``partition_ids``.'
        - kafka_records - ``consumed_by`` fails for a group whose position is past
          the end of the log. Move the group first.
        - kafka_records - a new key in ``records`` needs ``partition`` if the topic
          is compacted and its keys follow no known partitioner. The diff shows sizes,
          and names a record by its place in ``records``.
        - kafka_records - a truncation waits for an open transaction that it would
          reach, and fails after ``timeout``. To cut only up to a stuck transaction,
          give its offset as ``before_offset``.
        - kafka_records - the task fails if another producer overwrites a key of ``records``
          while it runs. Stop that producer.
        - 'kafka_records_info - a search by ``keys`` waits for open transactions,
          and fails after ``timeout``. To search at once, set ``isolation_level: read_uncommitted``.'
        - kafka_restore - ``allow`` with ``in_use`` no longer lets ``on_conflict``
          merge or replace a topic under running consumers, and a replacement under
          a live producer needs ``offsets`` set to ``new``. Stop those clients first.
        - kafka_restore - ``from_time`` and ``until_time`` need a zone, and a window
          that holds no record or ends in the future is refused.
        - kafka_restore - ``offsets`` is ``original`` by default under a topic's own
          name. Where the original offsets cannot be had, the task is refused. Set
          ``offsets`` to ``new`` to renumber as before. A restore that is under way,
          or that has an approved plan, keeps its kind of offsets.
        - kafka_restore - ``undo`` is refused on another cluster than its own. Give
          ``storage`` and ``backup_id`` to copy it there.
        - kafka_restore - ``undo`` no longer implies a merge. Add ``on_conflict``
          with ``merge`` to undo a truncation, a retention cut, or the deletion of
          a topic that has been written to since. An undo under another name gets
          new offsets unless ``offsets`` is ``original``.
        - kafka_restore - a finished restore is a change again once the topic is no
          longer as it asks. With ``on_conflict`` set to ``replace``, a second run
          therefore deletes what was written since, and takes back any changed config;
          remove that option from a task that is to run only once.
        - kafka_restore - a restore is refused if the cluster lacks a prefixed or
          wildcard ACL that kept someone out of the topic. Add that ACL, or set ``acls``.
        - kafka_restore - a restore whose ACLs or named group positions cannot be
          brought back, or whose copy more principals could read than its source,
          is refused. Set ``acls`` or ``consumer_groups`` to false to go ahead without
          them.
        - kafka_restore - an existing topic with another replication factor or cleanup
          policy than the backup's is refused. Set ``replication_factor`` or ``config``
          to the one that you want. One with more partitions needs ``reorder`` in
          ``allow``.
        - kafka_restore - any record of a copy that is past the retention meets the
          ``expired`` guard; set a longer retention in ``config``. A backup with a
          gap, and compaction of records that were not compacted before, need ``data_loss``
          in ``allow``.
        - kafka_restore - in ``config_file``, an unset ``${NAME}``, a name in ``topic_mapping``
          or ``topic_config_overrides`` that is no topic of the restore, and a ``consumer_group_strategy``
          that places no group are errors. Correct or remove them. An OSO archive
          that holds transaction markers needs ``unverified`` in ``allow``.
        - kafka_restore - the task now fails, where it used to warn, if a replica
          still holds fillers, if a group got live members and cannot be placed, or
          if a restored value would supersede one that a producer wrote during the
          restore. To go on, run it again once the cause is gone, leave the group
          out of ``consumer_groups``, or add ``reorder`` to ``allow``.
        - kafka_restore - with ``until_time`` and original offsets, each partition
          ends where the backup did, so that no offset is given out twice. The offsets
          after the last record get transaction markers, which needs Write on the
          transactional ids that begin with the journal's name, or Alter on the cluster.
          Grant one of these, or set ``offsets=new``.
        - kafka_retention - ``temporary`` truncates, and so needs Delete on the topic,
          and Read for a ``size``. On a cluster without DeleteRecords it lowers the
          retention as before; add ``low_retention`` to ``allow`` there.
        - kafka_retention - ``time`` and ``size`` are errors for a named topic whose
          policy lacks ``delete``, and a pattern passes over such topics. Set ``cleanup_policy``,
          or set the dormant limit with the ``config`` of kafka_topic.
        - kafka_topic - a null in ``config`` for a key that is no topic config is
          an error. Correct the key, or remove it.
        - kafka_topic, kafka_records, kafka_retention - a ``pattern`` or ``prune``
          that may match topics which the caller cannot see is refused. Grant Describe
          on the glob's prefix, name the topics, or add ``unverified`` to ``allow``.
        - kafka_transaction - without ``older_than``, a hanging transaction that is
          younger than 15 minutes is an error. Give ``older_than``.
        - 'kafka_user - a ``password`` that cannot be tried on any listener is an
          error. Give ``update_password: always`` or ``on_create``. Without ``mechanism``,
          it is set for every mechanism that the user has. With one ``mechanism``,
          a new password is an error while the other keeps the old one; list both.'
        - roles - each follows the changes of its module. To undo a truncation, set
          ``undo_on_conflict=merge``. For the earlier numbering of a restore, set
          ``restore_offsets=new``. Give ``truncate_before_time``, ``restore_from_time``
          and ``restore_until_time`` a zone. In ``backup_keep_within``, write ``186d``
          or ``6min`` in place of ``6m``. Leave ``protect_close_cluster_delete`` out.
        - roles - the registered result of a failed role, such as ``truncate_result``,
          holds only the message and the ways on. A ``rescue`` that reads ``refusals``
          from it should call the module instead.
      bugfixes:
        - A task that showed its progress hung for ever under ansible-runner 2.4.0
          on ansible-core before 2.19.
        - A task whose topic is created anew while it borrows configs stops at once
          as ``drift``, and not after ``timeout``.
        - A topic with an unfinished restore is fenced like any other.
        - An undo no longer has a gap where the topic's retention removed records
          while the undo was taken.
        - Backups work in buckets that forbid replacing a file or lack DeleteObjects,
          and over slow links.
        - Files such as ``.DS_Store`` in a storage are passed over, and an encrypted
          folder takes topic names of any length.
        - Progress lines are no longer shown under ``no_log``.
        - The next task on a topic, a backup too, lifts the write fence of a killed
          run, or fails.
        - The option ``require_consumed`` no longer takes a position past the end
          of the log for having read it.
        - The write fence counts only once each leader has refused the smallest possible
          batch.
        - The write fence goes up after open transactions have ended, and comes down
          after a few seconds if the task is held up.
        - Two first backups into an encrypted storage agree on one master key on a
          server that ignores If-None-Match.
        - awx_setup - it passes on a fresh AWX and under ``--check``, a second run
          changes nothing, and fields that were entered in AWX stay.
        - client_properties - a JAAS line that was copied from a broker, with ``user_*``
          options, logs in.
        - kafka_backup - a host whose clock is wrong no longer removes young backups,
          nor decides which backup is ``latest``.
        - kafka_backup - a pattern no longer saves the copies that a drill is about
          to delete.
        - kafka_backup - a restore's claim on its backup ends with its topic.
        - kafka_backup - an erasure no longer keeps a later record with an earlier
          timestamp out of the backups.
        - kafka_backup - backups do not get slower with the number of erasures, and
          no plan holds the hash of an erased key.
        - kafka_backup - no backup holds a half-restored topic or its fillers.
        - kafka_protection_info - a missing file is found in every backup that is
          the last to hold some offset, and in the undo of every loss that has not
          been undone.
        - kafka_protection_info - the backup that a restore rebuilt a topic from counts
          as that topic's backup.
        - kafka_records - a new key follows librdkafka's or Sarama's partitioner where
          that one fills the topic.
        - kafka_restore - ``abandon`` removes the fillers that the unfinished restore
          wrote.
        - 'kafka_restore - ``backup_id: latest`` is never the copy that a merge or
          a replacement took of the live topic.'
        - kafka_restore - ``until_time`` is refused where compaction has removed that
          state, and no longer restores a part.
        - kafka_restore - a group is never placed past another producer's record that
          it has not read.
        - kafka_restore - a group that stands at the cut of a truncation goes back
          to its unread records.
        - kafka_restore - a killed merge is finished from any path to its storage.
        - kafka_restore - a merge is refused if the restored configs would compact
          or expire the live records.
        - kafka_restore - a merge no longer revives a key whose tombstone has expired,
          and puts the records of a topic that was created anew with another number
          of partitions into the partitions of their keys.
        - kafka_restore - a record above the topic's own ``max.decompressed.message.bytes``
          is restored. If the task sets that limit, check mode names the record's
          size.
        - kafka_restore - a topic that inherited a higher ``max.message.bytes`` than
          the cluster has now gets that limit as its own.
        - kafka_restore - a topic that was auto-created in another shape, and never
          written to, is made anew.
        - kafka_restore - an undo no longer grants an ACL that was revoked, and on
          an open cluster a topic is closed before its first record.
        - kafka_restore - old transactional records no longer fail with OUT_OF_ORDER_SEQUENCE_NUMBER,
          and shards restore a topic with many aborted records.
        - kafka_restore - records keep their codec. An uncompressed compacted topic
          came back as zstd.
        - kafka_restore - the diff of a merge counts the live records that an erasure
          keeps out of the rebuilt topic.
        - kafka_restore - the log cleaner makes a hole only where the keys prove that
          it removes no record. It could compact a topic that had been compacted once
          and was no longer.
        - kafka_restore - the rerun finishes a compacted topic whose fillers stayed in
          a replica's active segment. It waited for the log cleaner and failed every
          time.
        - kafka_restore - the same task repairs a second loss, where it reported nothing
          to change.
        - kafka_restore - undos of one topic work in any order, also across deletions.
        - 'kafka_restore - with ``backup_id: latest``, a pattern no longer revives
          a topic that a task deleted.'
        - kafka_restore - with ``on_conflict=replace``, a group that the backup lacks
          is placed at the start. It lost its position, and could skip the restored
          records.
        - kafka_restore - works on a broker whose validate-only CreateTopics returns
          no configs.
        - kafka_topic - the error for an entry without ``name`` tells the entry and
          its keys.
      major_changes:
        - The ``rebuild`` role, playbook and AWX workflow give an empty cluster the
          configs, ACLs, topics and quotas of a lost one.
        - kafka_restore - ``skip_records`` leaves records out by time, offset, partition
          or key. With a merge it removes them from the live topic.
      minor_changes:
        - A failed task returns ``problems``, each with its cause and its ways on
          as data.
        - A task's value agrees with a pin by its meaning, so ``168h`` goes with ``7d``.
        - The collection ships systemd units for ``follow`` and the audit in ``systemd/``,
          and Prometheus alert rules in ``prometheus/``.
        - The diff of a loss with ``backup_to`` states what its undo will cost, and
          whether it takes another login.
        - The execution environment is built on a minimal base image.
        - The option ``protect_infrastructure`` and kafka_topic_info know the topics
          of Debezium, ksqlDB and Cruise Control.
        - What only follows from a task, such as keeping less or more partitions,
          is a line in the diff and no warning. One warning names all records that
          a group has not read and no backup holds.
        - all modules - no warning is dropped after the twentieth, and what only restates
          the task is now a line in the diff.
        - audit playbook - ``audit_report_file`` writes one self-contained HTML page,
          with the holes, each topic's timeline, and who can destroy it.
        - awx_setup - ``awx_setup_launch_teams`` and ``awx_setup_approve_teams`` get
          the least roles that they need.
        - awx_setup - ``awx_setup_name`` gives each cluster templates, workflows and
          a schedule of its own.
        - awx_setup - templates have a timeout, the undos can be listed without approval,
          and surveys take every answer that a job advises.
        - kafka_backup - ``follow`` says at once what goes wrong, and fails after
          five failed intervals in a row.
        - kafka_backup - every run keeps the last backup from before another tool's
          loss as an undo, and returns ``losses``.
        - kafka_backup - every run reads back a share of the segments that it reuses,
          and reads damaged ones from Kafka again.
        - kafka_backup - it waits for open transactions, and returns ``left_out``
          and ``kept`` in place of warnings.
        - kafka_backup - keep rules spare the newest whole backup, and a deleted topic's
          undo while its older backups stay. They let a deleted topic's last copy
          go once that topic is restored and saved again.
        - kafka_backup, kafka_records, kafka_records_info - a JSON key is matched
          by its value, and an Avro string in a schema registry's framing by its text.
        - kafka_backup, kafka_restore - the loops over records and batches run as
          machine code in large jobs. That needs ``numba``, which is new in ``requirements.txt``,
          so install the requirements again when you upgrade. Without it the results
          are the same, but small batches and OSO's archives take several times as
          long as in 0.2.0.
        - 'kafka_backup_info - ``purpose: undo`` lists one entry for each loss. Each
          says whether another tool caused it and whether it was undone, and each
          backup names its ``job``.'
        - kafka_backup_info - with ``backup_id`` it returns ``clusters``, the saved
          state of each cluster.
        - kafka_cluster_info - ``include=caller`` tells the task's principal, whether
          it is a super user, and whether the cluster is open.
        - kafka_config - with ``name`` set to ``all``, a warning names the brokers
          that are down.
        - kafka_consumer_group - returns ``new_groups``.
        - kafka_delegation_token_info - returns ``complete``.
        - kafka_protection - returns ``kept``.
        - kafka_protection_info - a backup that lacks a file is a hole, and so is
          an unreadable manifest.
        - kafka_protection_info - the new option ``history`` returns each topic's
          backups, losses and restores, and the offsets that no backup holds. The
          result ``findings`` and the metric ``failsafe_kafka_audit_findings`` give
          each hole's kind.
        - kafka_records - ``old_values_stay`` names the topics in which a tombstone
          removes nothing, in place of a warning.
        - kafka_records_info - a record that comes out in another ``format`` says
          so itself, and draws no warning.
        - kafka_restore - a schema registry's topic is restored before the others.
        - kafka_restore - after the configs are back, the task counts what the broker
          serves in each partition, and fails if that is short. ``verify=full`` compares
          at that point too.
        - kafka_restore - new offsets are a line in the diff, and no longer a warning.
        - kafka_restore - the option ``drill`` and the result ``drill_cleanup`` are
          documented, and ``topics`` lists the ACLs that were added.
        - 'kafka_restore - with ``on_conflict: merge``, ``backup_id: latest`` is the
          backup from before the last loss. With ``until_time``, it is the topic as
          it was then, from whichever backups hold it.'
        - kafka_retention - ``temporary`` takes an ``approved_plan``.
        - kafka_user - a warning names the deleted users whose delegation tokens still
          log in.
        - kafka_user - tries a password on the broker's other listeners if the task's
          own does not offer SCRAM.
        - restore role - ``restore_skip_from_time``, ``restore_skip_until_time`` and
          ``restore_skip_records`` leave records out.
        - roles - a failure is a few plain lines, which name the role's variables,
          or in AWX the survey's questions and the template to launch.
      release_summary: A restore keeps the original offsets by default, and counts
        what the broker serves before it says that it is done. One command rebuilds
        a lost cluster, and ``skip_records`` removes a bad deploy's records. The setup
        and the jobs work in AWX. Many defaults that only warned now do the right
        thing or refuse, so read the breaking changes before you upgrade.
      removed_features:
        - The module names ``kafka_topics``, ``kafka_acls``, ``kafka_users`` and ``kafka_quotas``
          are gone. Write ``kafka_topic``, ``kafka_acl``, ``kafka_user`` and ``kafka_quota``,
          which take the same lists.
        - '``approved_plan`` no longer repairs a plan of release 0.1.0 whose config
          values AWX has turned into numbers. Make that plan again.'
        - all modules - ``api_version``, ``connect_max_retry``, ``connections_max_idle_ms``,
          ``kafka_max_retries``, ``kafka_sleep_time``, ``zookeeper``, ``zookeeper_auth_scheme``,
          ``zookeeper_auth_value``, ``zookeeper_max_retries``, ``zookeeper_sleep_time``,
          ``zookeeper_ssl_cafile``, ``zookeeper_ssl_certfile``, ``zookeeper_ssl_check_hostname``,
          ``zookeeper_ssl_keyfile``, ``zookeeper_ssl_password`` and ``zookeeper_use_ssl``
          are gone. They did nothing, so delete them from your tasks.
        - all modules - write ``sasl_username`` for ``sasl_plain_username``, ``sasl_password``
          for ``sasl_plain_password``, ``ca_path`` for ``ssl_cafile``, ``client_cert``
          for ``ssl_certfile``, ``client_key`` for ``ssl_keyfile`` and ``client_key_password``
          for ``ssl_password``.
        - all modules - write ``timeout``, in seconds, for ``request_timeout_ms``,
          and ``KAFKA_TIMEOUT`` for ``KAFKA_REQUEST_TIMEOUT_MS``.
        - kafka_acl - write ``principal`` for ``acl_principal``, ``operations`` for
          ``acl_operation`` and ``acl_operations``, ``permission`` for ``acl_permission``,
          ``resource_type`` for ``acl_resource_type``, ``pattern_type`` for ``acl_pattern_type``,
          and ``host`` for ``acl_host``. Delete ``mark_others_as_absent``; ``prune``
          does that job.
        - 'kafka_acl, kafka_acl_info - write ``resource_name`` for ``name``, and ``resource_type:
          cluster`` for ``resource_type: broker``.'
        - kafka_leader_election - delete ``backup_to``, ``reason``, ``storage_options``,
          ``encryption_key``, ``require_consumed`` and ``require_idle`` from the task.
          They could never work, since a partition without a leader cannot be read.
        - kafka_quota - write ``user`` and ``client_id`` in each of the ``entries``
          for ``entity``.
        - kafka_topic - 0 and -1 for ``partitions`` and ``replication_factor``. Leave
          the option out, or use ``omit``.
        - kafka_topic - ``mark_others_as_absent``, ``force_reassign``, ``preserve_leader``
          and ``preserve_current_replicas``. Delete them; ``prune`` and kafka_reassignment
          do those jobs.
        - kafka_topic - the aliases ``replica_factor`` and ``options``. Write ``replication_factor``
          and ``config``.
        - 'kafka_user - write ``update_password: always`` for ``state: updated``.'
      security_fixes:
        - all modules - arguments no longer reach syslog, where records and secrets
          under ``config`` were written.
    fragments:
      - access-and-secrets.yml
      - awx.yml
      - backup-history.yml
      - losses-and-guards.yml
      - rebuild-and-skip.yml
      - removed-options.yml
      - report.yml
      - restore-routes.yml
      - restore-writing.yml
      - speed.yml
      - storage-and-erasure.yml
      - summary.yml
    objects:
      role:
        - description: Rebuild a lost Kafka cluster from its backups
          name: rebuild
          namespace: null
    release_date: '2026-12-31'
