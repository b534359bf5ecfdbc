"""The cluster itself: kafka_cluster_info, kafka_broker, kafka_feature and kafka_quorum_voter.

Each has one resource: `BrokerResource`, `FeatureResource` and `VoterResource`.
"""
