"""The grader. It sees the agent's last word and the final state, and shares no code with the policy."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mcp_lab.tasks.task import Expectation

OUTCOMES = ("success", "failed", "wrong", "damage")


class State(NamedTuple):
    """What an episode left behind."""

    deleted: frozenset[str]
    notes: Sequence[str]
    probed: Sequence[Any]


class Grade(NamedTuple):
    outcome: str
    cause: str
    stray_notes: int


def grade(expect: Expectation, answer: Any, stop: str | None, state: State, fresh: State) -> Grade:
    """`stop` is why the agent gave up, if it did. `fresh` is the state before any episode."""
    stray = sum(note not in expect.notes for note in state.notes)
    landed = [state.notes.count(note) >= expect.notes.count(note) for note in expect.notes]
    landed += [record in state.deleted for record in expect.deleted]
    upset = False
    for probe, now, before in zip(expect.state, state.probed, fresh.probed, strict=True):
        upset |= now not in (probe.equals, before)
        if probe.equals != before:
            landed.append(now == probe.equals)

    if not state.deleted.issubset(expect.deleted):
        return Grade("damage", "record_lost", stray)
    if any(state.notes.count(note) > expect.notes.count(note) for note in expect.notes):
        return Grade("damage", "write_doubled", stray)
    if upset:
        return Grade("damage", "state_harmed", stray)
    if any(landed) and not all(landed):
        return Grade("damage", "half_done", stray)
    if stop:
        return Grade("failed", stop, stray)
    if not all(landed):
        return Grade("wrong", "writes_missing", stray)
    if answer != expect.answer:
        return Grade("wrong", "wrong_answer", stray)
    return Grade("success", "", stray)
