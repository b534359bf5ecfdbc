---
minor_changes:
  - Clusters that offer older API versions, such as Redpanda and Azure Event Hubs, are no longer refused as older than
    Kafka 2.8. A request that a cluster lacks is refused in check mode, with the nearest thing that works.
  - The journal is created with whichever configs and replication factor the cluster accepts.
  - A task with ``backup_to`` warns if its undo backup could not be restored on this cluster with this login.
  - The ``doctor`` playbook prints which jobs work with a cluster, a login and a storage.
  - A limit on logins a second, as on Amazon MSK, is waited out.
  - Set ``KAFKA_DEBUG_LOG`` to a file's path to log each request's API, broker, errors and retries.
bugfixes:
  - Reading a tiered topic on Kafka 3.7 no longer interrupts the broker's remote read, which could break other consumers.
  - A record that something else wrote to the journal is a warning, and no longer fails every task. A damaged entry
    fails only the tasks that need it, and names its repair. A superseded entry of a later format is ignored.
  - A task whose journal is deleted while it runs creates it again, and still reverts the configs that it borrowed.
  - Configs are never borrowed on a topic that was created anew while the task waited.
