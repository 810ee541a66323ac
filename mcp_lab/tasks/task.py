"""A task as it is written: a goal, steps whose arguments come from earlier replies, and what to expect."""

from functools import cache
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, JsonValue, model_validator

from mcp_lab.files import read_yaml
from mcp_lab.parameters import Name, Section
from mcp_lab.tasks.queries import Query, queries_in

SETS = Path(__file__).with_name("sets")


class TaskStep(Section):
    id: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
    tool: Name
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    for_each: Query | None = None
    when: Query | None = None
    stage: Name | None = None

    @model_validator(mode="after")
    def _check_queries(self) -> Self:
        list(queries_in(self.arguments))
        return self


class Probe(Section):
    """A read of the final state, on any server."""

    tool: Name
    arguments: dict[str, JsonValue] = Field(default_factory=dict)
    value: Query = "@"
    equals: JsonValue


class Expectation(Section):
    answer: JsonValue = None
    notes: tuple[str, ...] = ()
    deleted: tuple[str, ...] = ()
    state: tuple[Probe, ...] = ()


class Task(Section):
    id: Name
    goal: Name
    steps: tuple[TaskStep, ...]
    answer: Query | None = None
    expect: Expectation

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        ids = [step.id for step in self.steps]
        if not ids:
            raise ValueError("a task needs at least one step")
        if repeated := sorted({name for name in ids if ids.count(name) > 1 or name == "item"}):
            raise ValueError(f"the step id '{repeated[0]}' is taken; give each step its own (not 'item')")
        if (self.answer is None) != (self.expect.answer is None):
            raise ValueError("`answer` (a query) and `expect.answer` (its right value) go together")
        if self.expect == Expectation():
            raise ValueError("`expect` is empty, so nothing could fail; give an answer or a final state")
        return self

    @property
    def tools(self) -> list[str]:
        return [step.tool for step in self.steps] + [probe.tool for probe in self.expect.state]


def set_names() -> list[str]:
    return sorted(path.stem for path in SETS.glob("*.yaml"))


@cache
def task_set(name: str) -> tuple[Task, ...]:
    return tuple(Task.model_validate(entry) for entry in read_yaml(SETS / f"{name}.yaml"))
