"""kafka_protection_info: who could destroy a topic's records, and whether a backup would bring them back.

Start with `query_protection`, and with `Exposure`, which holds the answer for one topic.
"""
