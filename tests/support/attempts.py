"""Trying things as an ordinary principal, through confluent-kafka. Each answers whether the broker let it happen."""

from __future__ import annotations

from confluent_kafka import Consumer, KafkaError, KafkaException, Producer, TopicCollection, TopicPartition
from confluent_kafka.admin import AclBindingFilter, AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

_FORBIDDEN = (KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.CLUSTER_AUTHORIZATION_FAILED)
_TIMEOUT = 60


class Attempts:
    def __init__(self, login):
        self._config = {**login.client_config, "log_level": 0}
        self._admin = AdminClient(self._config)

    def delete_topic(self, topic):
        return _allowed(self._admin.delete_topics([topic]))

    def delete_records(self, topic):
        refusals = (*_FORBIDDEN, KafkaError.POLICY_VIOLATION)
        return self._sees(topic) and _allowed(self._admin.delete_records([TopicPartition(topic, 0, -1)]), refusals)

    def alter_configs(self, topic):
        return self._set("topic", topic, {"retention.ms": "1", "cleanup.policy": "delete"})

    def set_broker_defaults(self, node, config):
        """None removes a default."""
        return self._set("broker", str(node), config)

    def remove_acl(self, acl):
        return _allowed(self._admin.delete_acls([AclBindingFilter(*acl.fields())]))

    def daily_use(self, topic):
        """Which of read and write work."""
        return {name for name, works in (("write", self._writes(topic)), ("read", self._reads(topic))) if works}

    def reported_rights(self, topic):
        """None are reported without Describe."""
        futures = self._admin.describe_topics(TopicCollection([topic]), include_authorized_operations=True)
        operations = futures[topic].result().authorized_operations if _allowed(futures) else ()
        return {operation.name.lower() for operation in operations}

    def _sees(self, topic):
        """Without Describe a client finds no leader, and waits."""
        return _allowed(self._admin.describe_topics(TopicCollection([topic])))

    def _set(self, kind, name, config):
        entries = [
            ConfigEntry(key, value, incremental_operation=AlterConfigOpType["DELETE" if value is None else "SET"])
            for key, value in config.items()
        ]
        return _allowed(
            self._admin.incremental_alter_configs([ConfigResource(kind, name, incremental_configs=entries)])
        )

    def _writes(self, topic):
        errors = []
        producer = Producer({**self._config, "topic.metadata.propagation.max.ms": 0})
        producer.produce(topic, b"attempt", partition=0, on_delivery=lambda error, _message: errors.append(error))
        producer.flush(_TIMEOUT)
        return _passed(errors[0])

    def _reads(self, topic):
        if not self._sees(topic):
            return False
        consumer = Consumer({**self._config, "group.id": topic, "enable.partition.eof": True, "fetch.wait.max.ms": 10})
        try:
            consumer.assign([TopicPartition(topic, 0, 0)])
            # Fetching needs no right on the group, whatever the client says about it.
            while (error := consumer.poll(_TIMEOUT).error()) and error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
                pass
            return _passed(None if error and error.code() == KafkaError._PARTITION_EOF else error)
        finally:
            consumer.close()


def _allowed(futures, refusals=_FORBIDDEN):
    try:
        for future in futures.values():
            future.result(_TIMEOUT)
    except KafkaException as exception:
        return _passed(exception.args[0], refusals)
    return True


def _passed(error, refusals=_FORBIDDEN):
    if error and error.code() not in refusals:
        raise KafkaException(error)
    return not error
