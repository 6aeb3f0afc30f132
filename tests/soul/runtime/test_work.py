"""The rule for what is due, without a store or a wait."""

from datetime import UTC, datetime, timedelta

import pytest

from soulmem import WorkingMemory
from soulmem.soul.blueprint import configure
from soulmem.soul.runtime.work import FireTimer, RunPerception, RunSubprocess, WaitUntil, next_work
from soulmem.store import Mind, Timer
from tests.support.souls import blueprint, echo

NOW = datetime(2030, 1, 1, tzinfo=UTC)
OVERDUE, DUE, SOON, LATER = (
    Timer(f"in {minutes}", "main", NOW + timedelta(minutes=minutes), {}, str(minutes))
    for minutes in (-1, 0, 1, 2)
)


def work(waiting=(), **mind):
    ada = blueprint()
    ada.subprocess(name="often", every=2)(echo)
    ada.subprocess(name="seldom", every=5)(echo)
    return next_work(configure(ada), Mind(WorkingMemory("Ada"), **mind), waiting, NOW)


def test_a_soul_with_nothing_due_waits_for_its_earliest_timer_if_it_has_one():
    assert work(turns=1) is None
    assert work(timers=(LATER, SOON)) == WaitUntil(SOON.due)


def test_the_oldest_perception_goes_before_any_subprocess():
    assert work(["old", "new"], turns=10, timers=(SOON,)) == RunPerception("old")


def test_a_due_timer_is_queued_however_much_input_is_waiting():
    assert work(["message"], turns=10, timers=(DUE, SOON)) == FireTimer(DUE)
    assert work(timers=(DUE, OVERDUE)) == FireTimer(OVERDUE)


def test_a_subprocess_must_give_way_to_the_next_timer():
    assert work(turns=2, timers=(SOON, LATER)) == RunSubprocess("often", SOON.due)


@pytest.mark.parametrize(
    ("turns", "reflected", "due"),
    [
        (2, {}, "often"),
        (3, {"often": 2}, None),
        (3, {}, "often"),  # It was put off by the third message.
        (4, {"often": 3}, "often"),  # Running late does not shift its schedule.
        (5, {"often": 4}, "seldom"),
        (10, {"often": 8, "seldom": 5}, "often"),
        (10, {"often": 10, "seldom": 10, "removed": 0}, None),
    ],
)
def test_subprocesses_are_due_by_their_count_of_turns_in_order(turns, reflected, due):
    assert work(turns=turns, reflected=reflected) == (due and RunSubprocess(due, None))
