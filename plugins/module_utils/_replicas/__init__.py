"""kafka_reassignment and kafka_leader_election: where replicas and leaders are.

`ReplicaState` is what was read, `Placer` chooses brokers, and `Reassign` is the planned change.
"""
