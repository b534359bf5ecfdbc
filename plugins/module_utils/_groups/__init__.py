"""kafka_consumer_group and kafka_consumer_group_info: a group's offsets and members.

`GroupOptions` and `GroupState` give a plan of `GroupChange` steps.
"""
