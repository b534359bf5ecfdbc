import json
from pathlib import Path

import pytest
from ansible_collections.failsafe.kafka.plugins.module_utils._errors import InputError
from ansible_collections.failsafe.kafka.plugins.module_utils._model.topics import LogRange, TopicPartition
from ansible_collections.failsafe.kafka.plugins.module_utils._plan import saved_plan
from ansible_collections.failsafe.kafka.plugins.module_utils._plan.diffs import diff_of
from ansible_collections.failsafe.kafka.plugins.module_utils._plan.harm import Harm
from ansible_collections.failsafe.kafka.plugins.module_utils._plan.plan import Plan
from ansible_collections.failsafe.kafka.plugins.module_utils._plan.retention import Logs
from ansible_collections.failsafe.kafka.plugins.module_utils._plan.saved_plan import ApprovedPlan
from ansible_collections.failsafe.kafka.plugins.module_utils._records.truncation import Truncate
from hypothesis import given
from hypothesis import strategies as st

SAMPLE = Path(__file__).parents[2] / "samples" / "plan-format-1.json"
AWX_EVENT_LIMIT = 700_000


def truncation(topic, spans, topic_id="q1Sh-9_ISia_zwGINzRvyQ"):
    ranges = {TopicPartition(topic, key): LogRange(span.start, span.stop, span.stop) for key, span in spans.items()}
    return Truncate(topic, topic_id, spans, Logs(ranges), ("delete",), None, by_pattern=False)


def saved(*changes):
    return saved_plan.save(Plan(changes), "kafka_records", "cluster")


GOOD = saved(truncation("orders", {0: range(4), 2: range(7)}))
spans = st.dictionaries(
    st.integers(0, 3), st.builds(lambda a, n: range(a, a + n), st.integers(0, 9), st.integers(1, 9))
)
plans = st.dictionaries(st.sampled_from("abc"), spans.filter(bool))


def lost(changes):
    return {(c.topic, key, offset) for c in changes for key, span in c.spans.items() for offset in span}


@given(plans, plans)
def test_a_bound_plan_loses_only_what_is_both_wanted_and_before_the_approved_offset(then, now):
    approved = ApprovedPlan.parse(json.dumps(saved(*map(truncation, then, then.values()))), "kafka_records")
    fresh = [truncation(topic, spans) for topic, spans in now.items()]
    bound, refusals = approved.bind(Plan(fresh), {})
    agreed = lost(truncation(topic, {key: range(span.stop) for key, span in then[topic].items()}) for topic in then)
    assert (lost(bound.changes), refusals) == (lost(fresh) & agreed, [])


def test_format_1_opens():
    approved = ApprovedPlan.parse(SAMPLE.read_text(), "kafka_records")
    ((topic, topic_id),) = approved.topic_ids.items()
    bound, refusals = approved.bind(Plan([truncation(topic, {0: range(99), 1: range(99)}, topic_id)]), {})
    assert ([change.spans for change in bound.changes], refusals) == ([{0: range(4), 1: range(7)}], [])


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(GOOD, sort_keys=True),
        "\ufeff" + json.dumps(GOOD, indent=2).replace("\n", "\r\n") + "\r\n",
    ],
)
def test_the_way_that_it_was_saved_does_not_matter(text):
    assert ApprovedPlan.parse(text, "kafka_records") == ApprovedPlan.parse(GOOD, "kafka_records")


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("", "is empty"),
        (" ", "is empty"),
        ({}, "is empty"),
        ([GOOD], "is not a plan"),
        ({"changed": True, "plan": GOOD}, "take its plan key"),
        (json.dumps(GOOD)[:-20], "not JSON"),
        ("[" * 100_000, "not JSON"),
        (json.dumps(GOOD).replace("[4,", "[5,"), "damaged or was edited"),
        ({**GOOD, "cluster_id": "other"}, "damaged or was edited"),
        ({**GOOD, "format": 2}, "later release"),
        (saved_plan.save(Plan(), "kafka_topic", "cluster"), "made by kafka_topic"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_empty_or_damaged_plan_is_an_error(given, cause):
    with pytest.raises(InputError, match=cause):
        ApprovedPlan.parse(given, "kafka_records")


def test_the_result_for_2000_topics_fits_in_an_awx_event():
    spans = dict.fromkeys(range(12), range(5, 1_234_567_890))
    changes = [truncation(f"payments.eu-west-1.settlement-events.v{number}", spans) for number in range(2000)]
    result = {
        "plan": saved(*changes),
        "diff": diff_of(changes, Harm()),
        "truncated": [change.topic for change in changes],
    }
    assert len(json.dumps(result)) < AWX_EVENT_LIMIT
    assert result["diff"][-1]["prepared"].startswith("... and truncate 1,950 topics; loses ")
