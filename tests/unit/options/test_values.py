"""The one parser for booleans, lists and text files."""

import pytest
from ansible_collections.failsafe.kafka.plugins.module_utils._errors import InputError
from ansible_collections.failsafe.kafka.plugins.module_utils._options.files import read_text
from ansible_collections.failsafe.kafka.plugins.module_utils._options.values import parse_boolean, parse_list
from ansible_collections.failsafe.kafka.plugins.module_utils._units import is_duration, parse_duration


def test_booleans():
    assert all(parse_boolean(value, "x") is True for value in (True, "True", " yes ", "ON", 1, "1"))
    assert all(parse_boolean(value, "x") is False for value in (False, "false", "No", "off", 0, "0"))


@pytest.mark.parametrize("value", ["", None, "maybe", 2, [], {}, "true password=hunter2"])
def test_what_is_no_boolean(value):
    with pytest.raises(InputError, match="x must be true or false") as caught:
        parse_boolean(value, "x")
    assert "hunter2" not in str(caught.value)


def test_lists():
    assert parse_list(["a, b c,", "d\r\n\r\na"], "x") == ("a", "b c", "d")
    assert parse_list("a, b c", "x", at_spaces=True) == ("a", "b", "c")
    assert parse_list(None, "x") == ()
    with pytest.raises(InputError, match="put the name in quotes"):
        parse_list([1.10], "x")


def test_durations_as_kafkas_tools_take_them():
    assert parse_duration("P1DT30M", "x") == parse_duration("1d30m", "x") == 88_200_000
    assert [is_duration(value) for value in ("PT1H", "2h ago", "2026-01-31", 1704078000000)] == [1, 1, 0, 0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_files(tmp_path, encoding):
    (tmp_path / "file").write_text("caf\u00e9", encoding=encoding)
    assert read_text(str(tmp_path / "file"), "the file") == "caf\u00e9"


@pytest.mark.parametrize(
    ("content", "cause"), [(b"caf\xe9", "Save it as UTF-8"), pytest.param(b"#" * (2**20 + 1), "than 1 MiB", id="huge")]
)
def test_files_that_are_refused(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match=f"the file .*{cause}"):
        read_text(str(tmp_path / "file"), "the file", most_mib=1)
