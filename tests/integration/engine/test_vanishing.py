import signal

import psutil
import pytest

from tests.support.hooks import SignalAtWrite
from tests.support.waiting import eventually


@pytest.mark.parametrize(
    ("module", "key", "field"), [("kafka_retention", "retention", "topic"), ("kafka_topic_info", "topics", "name")]
)
def test_a_topic_deleted_between_listing_and_reading_is_left_out(client, run_module, module, key, field):
    stays, goes = client.create_topic(), client.create_topic()
    before_reading = SignalAtWrite(1, api="DescribeConfigs", number=signal.SIGSTOP)
    task = run_module.start(module, {"pattern": f"{client.prefix}*"}, hook=before_reading)
    eventually(lambda: psutil.Process(task.pid).status() == psutil.STATUS_STOPPED)
    client.delete_topic(goes)
    task.signal(signal.SIGCONT)
    result = task.wait()
    assert not result["failed"], result["msg"]
    assert [topic[field] for topic in result[key]] == [stays]
