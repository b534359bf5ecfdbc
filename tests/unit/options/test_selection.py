import pytest
from ansible_collections.failsafe.kafka.plugins.module_utils._errors import InputError
from ansible_collections.failsafe.kafka.plugins.module_utils._options.names import collision_problems
from ansible_collections.failsafe.kafka.plugins.module_utils._options.selection import EVERY_TOPIC, Selection
from hypothesis import given
from hypothesis import strategies as st

TOPICS = ["_schemas", "__consumer_offsets", "audit-eu", "audit.eu", "dev.a", "dev.b", "Dev.c"]
names = st.text("ab._-", min_size=1, max_size=4).filter(lambda name: name not in (".", ".."))


@pytest.mark.parametrize(
    ("params", "chosen"),
    [
        ({"topics": "audit.eu"}, ["audit.eu"]),
        ({"pattern": "audit.*"}, ["audit.eu"]),
        ({"pattern": "dev.*", "exclude": "*.b"}, ["dev.a"]),
        ({"pattern": "*", "exclude": ["a*", "[Dd]*"]}, []),
        ({"pattern": "_s*"}, ["_schemas"]),
        ({"pattern": "?schemas"}, []),
        ({"topics": ["_schemas"], "pattern": "dev.a"}, ["_schemas", "dev.a"]),
    ],
)
def test_choosing(params, chosen):
    assert Selection.from_params(params).choose(TOPICS) == chosen


@pytest.mark.parametrize(
    "params", [{"topics": []}, {"topics": ""}, {"topics": [None]}, {"pattern": []}, {"pattern": [""]}]
)
@pytest.mark.parametrize("default", [None, EVERY_TOPIC])
def test_empty_never_means_all(params, default):
    with pytest.raises(InputError, match='never means "all"'):
        Selection.from_params(params, default=default)


@pytest.mark.parametrize(
    ("params", "advice"),
    [
        ({"topics": 1.1}, "put the name in quotes"),
        ({"topics": [False]}, "put the name in quotes"),
        ({"topics": "dev.*"}, "put globs under pattern"),
        ({"topics": "a,b"}, "YAML list"),
        ({"topics": "a" * 250}, "249 characters"),
        ({"pattern": "^dev\\..+"}, "not a regular expression"),
    ],
)
def test_mistakes_get_their_fix(params, advice):
    with pytest.raises(InputError, match=advice):
        Selection.from_params(params)


@given(names, st.lists(names))
def test_a_name_chooses_itself_alone(name, others):
    assert Selection.from_params({"topics": name}).choose([name, *others]) == [name]


@given(names, names)
def test_collisions_are_names_that_differ_only_in_dots_and_underscores(one, other):
    alike = len(one) == len(other) and all(a == b or {a, b} == set("._") for a, b in zip(one, other, strict=True))
    assert bool(collision_problems({one, other})) == (alike and one != other)
