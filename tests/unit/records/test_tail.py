from ansible_collections.failsafe.kafka.plugins.module_utils._records.tail import last_bytes, last_records, run_together
from hypothesis import given
from hypothesis import strategies as st

# The size of the record at each offset; 0 where compaction or a marker left none.
logs = st.lists(st.sampled_from([0, 0, 1, 10, 300]), max_size=300)


def cut(search, sizes, start, keep, weigh):
    def measure(spans):
        return {key: sum(weigh(sizes[offset]) for offset in span) for key, span in spans.items()}

    return run_together({"only": search(range(start, len(sizes)), keep)}, measure)["only"]


@given(logs, st.integers(0, 100))
def test_exactly_the_last_records_stay_and_a_second_run_cuts_no_more(sizes, keep):
    start = cut(last_records, sizes, 0, keep, bool)
    assert sum(map(bool, sizes[start:])) == min(keep, sum(map(bool, sizes)))
    assert cut(last_records, sizes, start, keep, bool) == start


@given(logs, st.integers(0, 5000))
def test_at_least_the_last_bytes_stay_and_a_second_run_cuts_no_more(sizes, keep):
    start = cut(last_bytes, sizes, 0, keep, int)
    assert min(keep, sum(sizes)) <= sum(sizes[start:]) <= keep + max(keep // 16, 300)
    assert cut(last_bytes, sizes, start, keep, int) == start
