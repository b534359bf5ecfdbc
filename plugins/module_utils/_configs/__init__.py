"""kafka_config and kafka_config_info: the configs of brokers, loggers, groups and client metrics.

`ConfigEntry` is what the task asks of one resource, and `Configure` is the planned change.
"""
