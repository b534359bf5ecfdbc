import signal

import psutil
import pytest

from tests.support.hooks import SignalAtWrite
from tests.support.pauses import PausedAfter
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


def test_a_deleted_topic_is_not_waited_for_as_a_new_one_would_be(client, run_module, tmp_path):
    stays, goes = client.create_topic(), client.create_topic()
    pause = PausedAfter(tmp_path, "ListOffsets")
    task = run_module.start("kafka_backup", {"pattern": f"{client.prefix}*", "storage": tmp_path / "to"}, hook=pause)
    with pause.reached(task):
        client.delete_topic(goes)
    result = task.wait()
    assert (result["failed"], result["topics"]) == (False, [stays])
    assert result["requests"]["Metadata"] < 25
