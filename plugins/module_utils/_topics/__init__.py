"""kafka_topic and kafka_topic_info: creating, changing and deleting topics.

`TopicOptions` and `TopicState` give the plan. Every feature changes a topic's configs through `Configure`.
"""
