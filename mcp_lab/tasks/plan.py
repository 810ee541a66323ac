"""A plan: a task unrolled into single calls by running it once without faults."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Any

import msgspec

from mcp_lab.client import Client
from mcp_lab.parameters import shown
from mcp_lab.tasks.queries import (
    FROM,
    QueryError,
    fill,
    names_in,
    queries_in,
    search,
    search_or_null,
    value_of,
)
from mcp_lab.tasks.task import Expectation, Task, TaskStep


class Result(msgspec.Struct, frozen=True):
    """What the agent took for a step's result, and the tool that really gave it."""

    tool: str
    value: Any


Results = Mapping[str, Result]
# Where each step id's replies are kept: under one label, or under a list of them after `for_each`.
Labels = dict[str, str | list[str]]


class Recipe:
    """Works out a template from the results that a context holds."""

    def __init__(self, template: Any, labels: Labels, for_each: str | None = None, index: int = 0) -> None:
        if for_each and isinstance(labels.get(for_each), list):
            # One call per earlier call needs only its own partner, which keeps a worker's brief short.
            labels, for_each = {**labels, "item": labels[for_each][index]}, None
        queries = [*queries_in(template), *([for_each] if for_each else [])]
        mentioned = {name for query in queries for name in names_in(query)}
        self._labels = {name: kept for name, kept in labels.items() if name in mentioned}
        self._template, self._for_each, self._index = template, for_each, index
        self.needs = tuple(
            label for kept in self._labels.values() for label in ([kept] if isinstance(kept, str) else kept)
        )
        # JMESPath costs more than the whole round trip, and most trials see the same replies.
        self._cached = lru_cache(maxsize=64)(self._work_out)

    def __call__(self, results: Results) -> Any:
        held = []
        for label in self.needs:  # On every step: before Python 3.12, a comprehension costs a call.
            held.append(results[label].value if label in results else None)
        return self._cached(msgspec.json.encode(held))

    def _work_out(self, held: bytes) -> Any:
        replies = _by_step_id(self._labels, dict(zip(self.needs, msgspec.json.decode(held), strict=True)))
        if self._for_each:
            items = search_or_null(self._for_each, replies)
            replies["item"] = items[self._index] if isinstance(items, list) and items[self._index :] else None
        return fill(self._template, replies)


def _by_step_id(labels: Labels, values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: values[kept] if isinstance(kept, str) else [values[label] for label in kept]
        for name, kept in labels.items()
    }


@dataclass(frozen=True, slots=True)
class Step:
    """One planned call."""

    label: str
    tool: str
    stage: str
    writes: bool
    arguments: Recipe


Unit = tuple[Step, ...]


class Plan:
    """The steps in order, and the ways to cut them into units of work. It holds no expected answer."""

    def __init__(self, goal: str, steps: Iterable[Step], answer: Callable[[Results], Any]) -> None:
        self.goal, self.answer = goal, answer
        self.steps: Unit = tuple(steps)
        self.stages = [tuple(stage) for _, stage in groupby(self.steps, lambda step: step.stage)]
        self.waves = _waves(self.steps)


def _waves(steps: Unit) -> list[Unit]:
    """Runs of neighbouring reads that need nothing of each other. A write always goes alone."""
    waves: list[Unit] = []
    for step in steps:
        wave = waves[-1] if waves else ()
        if wave and not step.writes and not any(s.writes or s.label in step.arguments.needs for s in wave):
            waves[-1] += (step,)
        else:
            waves.append((step,))
    return waves


class PlanError(ValueError):
    """The task does not work even without faults."""


def rehearse(task: Task, client: Client, write_tools: frozenset[str]) -> tuple[Plan, Any]:
    """Make each call for real. Returns the plan and the answer that it gave."""
    steps: list[Step] = []
    labels: Labels = {}
    results: dict[str, Result] = {}

    def replies() -> dict[str, Any]:
        return _by_step_id(labels, {label: result.value for label, result in results.items()})

    for position, written in enumerate(task.steps):
        try:
            if written.when and search(f"!({written.when})", replies()):  # In JMESPath, 0 is true.
                continue
            calls = _unroll(written, replies())
        except QueryError as error:
            raise PlanError(f"step '{written.id}': {error}") from None
        stage = written.stage or _default_stage(position, len(task.steps))
        for index, label in enumerate(calls):
            recipe = Recipe(written.arguments, labels, written.for_each, index)
            reply = client.call_tool(written.tool, recipe(results))
            if reply.is_error:
                sent = shown(recipe(results), 300)
                raise PlanError(f"step '{label}' sent {sent} and got: {reply.text[:500]}")
            results[label] = Result(written.tool, value_of(reply))
            steps.append(Step(label, written.tool, stage, written.tool in write_tools, recipe))
        labels[written.id] = calls if written.for_each else written.id
    if not steps:
        raise PlanError("every step was skipped")
    try:
        answer = _must_find(task.answer, replies()) if task.answer else None
    except QueryError as error:
        raise PlanError(f"answer: {error}") from None
    return Plan(task.goal, steps, Recipe(task.answer and {FROM: task.answer}, labels)), answer


def probe(client: Client, expect: Expectation) -> list[Any]:
    """What each of `expect.state` reads now. A refusal, such as for a missing file, reads as null."""
    replies = [(each, client.call_tool(each.tool, each.arguments)) for each in expect.state]
    return [
        None if reply.is_error else search_or_null(each.value, value_of(reply)) for each, reply in replies
    ]


def check_probes(client: Client, expect: Expectation) -> None:
    """Say why a probe reads null where something is expected."""
    for index, each in enumerate(expect.state):
        reply = client.call_tool(each.tool, each.arguments)
        if each.equals is None:
            continue
        if reply.is_error:
            raise PlanError(f"expect.state[{index}]: {each.tool} refuses: {reply.text[:500]}")
        try:
            if search(each.value, value_of(reply)) is None:
                raise QueryError(f"the query {each.value!r} finds nothing in {shown(value_of(reply), 500)}")
        except QueryError as error:
            raise PlanError(f"expect.state[{index}].value: {error}") from None


def _unroll(step: TaskStep, replies: dict[str, Any]) -> list[str]:
    """The labels of a step's calls, once its queries are seen to find something."""
    items = _must_find(step.for_each, replies) if step.for_each else [None]
    if not isinstance(items, list) or not items:
        raise QueryError(f"`for_each` needs a list with something in it, and found {shown(items, 200)}")
    for item in items:
        for query in queries_in(step.arguments):
            _must_find(query, {**replies, "item": item})
    return [f"{step.id}[{index}]" for index in range(len(items))] if step.for_each else [step.id]


def _must_find(query: str, replies: dict[str, Any]) -> Any:
    found = search(query, replies)
    if found is None:
        relevant = {name: value for name, value in replies.items() if name in names_in(query)} or replies
        raise QueryError(f"the query {query!r} finds nothing in {shown(relevant, 500)}")
    return found


def _default_stage(position: int, count: int) -> str:
    return "discover" if position == 0 else "aggregate" if position == count - 1 else "fetch"
