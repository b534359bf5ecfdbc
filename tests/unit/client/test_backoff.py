"""How long the pauses between attempts are, on a clock that only they move."""

from __future__ import annotations

import pytest
from ansible_collections.failsafe.kafka.plugins.module_utils._runtime import backoff as module


class Clock:
    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(module, "time", clock := Clock())
    return clock


def test_it_gives_up_when_nothing_has_moved_for_the_timeout(clock):
    backoff = module.Backoff(5)
    for _attempt in backoff:
        if clock.now < 20:
            backoff.progressed()
    assert 24.7 < clock.now < 25.3


@pytest.mark.parametrize("items", range(1000, 1100, 10))
def test_steady_work_is_seen_to_end_when_it_does_and_is_rarely_asked_after(clock, items):
    backoff, left, attempts = module.Backoff(30), items, 0
    for _attempt in backoff:
        before, left, attempts = left, max(items - int(clock.now * 400), 0), attempts + 1
        if not left:
            break
        backoff.progressed(before - left, left)
    assert clock.now - items / 400 < 0.03
    assert attempts < 20
