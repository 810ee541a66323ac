"""What a study file can say."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PlainValidator, SerializeAsAny, field_validator, model_validator

from mcp_lab.agent.ledger import Costs, Prices
from mcp_lab.agent.settings import Limits, Mitigations
from mcp_lab.faults import Behaviour, Faults
from mcp_lab.parameters import Amount, Count, Name, Rate, Section, Whole, suggest
from mcp_lab.tasks.families import Family
from mcp_lab.tasks.task import Task, set_names, task_set
from mcp_lab.topologies import DESIGNS, Design

NUMERIC_SECTIONS = ("faults", "behaviour", "limits", "costs", "prices")
_SERVER_MITIGATIONS = ("clear_schemas", "actionable_errors", "journal", "idempotency", "gate")


class OwnTopology(Section):
    function: str | Callable[..., Any]
    """`file.py:name` or, through the Python API, the function itself."""


class Server(Section):
    """Someone else's MCP server, on stdio."""

    command: Annotated[tuple[str, ...], Field(min_length=1)]
    tools: Annotated[tuple[Name, ...], Field(min_length=1)]
    allow_writes: bool = False
    reset: Literal["restart"] | Annotated[tuple[str, ...], Field(min_length=1)] | None = None
    timeout_seconds: Annotated[Amount, Field(gt=0, le=3600)] = 30


class Evidence(Section):
    """Where a parameter's value comes from, and how far it might be out."""

    basis: Literal["assumed", "measured", "fitted"] = "assumed"
    range: tuple[Any, Any] | None = None
    events: Whole | None = None
    out_of: Whole | None = None
    note: str = ""


class Decision(Section):
    baseline: Name | None = None
    minimum_gain: Rate = 0.02


def _read_topology(entry: Any) -> Design | OwnTopology:
    if isinstance(entry, Design | OwnTopology):
        return entry
    if callable(entry):
        return OwnTopology(function=entry)
    if isinstance(entry, dict) and "function" in entry:
        return OwnTopology.model_validate(entry)
    if isinstance(entry, dict) and "base" in entry:
        switches = dict(entry)
        base = str(switches.pop("base"))
        if base not in DESIGNS:
            raise ValueError(f"unknown topology '{base}'; {suggest(base, DESIGNS)}")
        entry = {**DESIGNS[base].model_dump(), **switches}
    return Design.model_validate(entry)


def _known_set(name: str) -> str:
    if name not in set_names():
        raise ValueError(f"unknown task set '{name}'; {suggest(name, set_names())}")
    return name


class Study(Section):
    """A whole, valid study. Make one with `load_study`, and a variation of one with `vary`."""

    format: Literal[1] = 1
    name: Name = "Untitled study"
    seed: Whole = 20260825
    trials: Count = 100
    fault_scale: Amount = 1.0
    faults: Faults = Faults()
    behaviour: Behaviour = Behaviour()
    limits: Limits = Limits()
    mitigations: Mitigations = Mitigations()
    costs: Costs = Costs()
    prices: Prices = Prices()
    topologies: dict[
        Name, SerializeAsAny[Annotated[Design | OwnTopology, PlainValidator(_read_topology)]]
    ] = Field(default=["single", "supervisor", "pipeline", "reflexive"], validate_default=True)
    task_sets: tuple[Annotated[str, AfterValidator(_known_set)], ...] = ()
    families: tuple[Family, ...] = ()
    tasks: tuple[Task, ...] = ()
    server: Server | None = None
    evidence: dict[str, Evidence] = Field(default_factory=dict)
    verdict: Decision = Decision()
    folder: Path = Field(Path(), exclude=True)
    """Where relative paths start. By default, the folder of the study's file."""

    @field_validator("task_sets", "families", "tasks", "evidence", mode="before")
    @classmethod
    def _allow_empty_or_single(cls, value: Any, info: Any) -> Any:
        if value is None:
            return cls.model_fields[info.field_name].default
        return [value] if isinstance(value, str) and info.field_name == "task_sets" else value

    @field_validator("topologies", mode="before")
    @classmethod
    def _start_from_named_designs(cls, given: Any) -> Any:
        if isinstance(given, str | list | tuple):
            given = dict.fromkeys(map(str, [given] if isinstance(given, str) else given))
        if not given or not isinstance(given, dict):
            raise ValueError("name at least one topology")
        entries = {}
        for name, entry in given.items():
            if not entry:
                entry = {"base": name}
            elif name in DESIGNS and isinstance(entry, dict) and "function" not in entry:
                entry = {"base": name, **entry}
            entries[name] = entry
        return entries

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        baseline = self.verdict.baseline
        if baseline and baseline not in self.topologies:
            problem = f"'{baseline}' is not one of this study's topologies"
            raise ValueError(f"verdict.baseline: {problem}; {suggest(baseline, self.topologies)}")
        self._check_tasks()
        self._check_evidence()
        if self.server:
            self._check_server(self.server)
        return self

    def _check_tasks(self) -> None:
        ids = [task.id for name in self.sets for task in task_set(name)] + [task.id for task in self.tasks]
        ids += [f"{family.shape}-{family.size}-00" for family in self.families]
        if repeated := [name for name, count in Counter(ids).items() if count > 1]:
            raise ValueError(f"tasks: two tasks have the id '{repeated[0]}'")

    def _check_evidence(self) -> None:
        known = self.parameters()
        for key in self.evidence:
            if key not in known:
                raise ValueError(f"evidence: unknown parameter '{key}'; {suggest(key, known)}")
            try:
                stated = self.stated_range(key)
            except ValueError:
                raise ValueError(f"evidence.{key}.range: both ends must be valid values of {key}") from None
            if stated and not stated[0] <= known[key] <= stated[1]:
                raise ValueError(f"evidence.{key}.range: {list(stated)} must hold the value, {known[key]}")

    def _check_server(self, server: Server) -> None:
        if self.task_sets or self.families or not self.tasks:
            raise ValueError(
                "server: it needs `tasks` of your own; task sets and families use the built-in tools"
            )
        for name in _SERVER_MITIGATIONS:
            if getattr(self.mitigations, name) != getattr(Mitigations(), name):
                raise ValueError(f"mitigations.{name}: this switches the built-in server, not yours")
        for task in self.tasks:
            if task.expect.notes or task.expect.deleted:
                raise ValueError(f"task '{task.id}': on your own server, describe writes with `expect.state`")
            for tool in task.tools:
                if tool not in server.tools:
                    problem = f"task '{task.id}' calls '{tool}', which server.tools does not list"
                    raise ValueError(f"{problem}; {suggest(tool, server.tools)}")

    @property
    def sets(self) -> tuple[str, ...]:
        """The built-in task sets in use: the six lookups, for a study that names no task at all."""
        return self.task_sets or (() if self.tasks or self.families else ("lookups",))

    @property
    def baseline(self) -> str:
        return self.verdict.baseline or next(iter(self.topologies))

    def all_tasks(self) -> list[Task]:
        built_in = [task for name in self.sets for task in task_set(name)]
        return [
            *built_in,
            *(task for family in self.families for task in family.tasks(self.seed)),
            *self.tasks,
        ]

    def parameters(self) -> dict[str, float]:
        """Every number in the model, by its dotted key."""
        return {f"{part}.{name}": value for part in NUMERIC_SECTIONS for name, value in getattr(self, part)}

    def stated_range(self, key: str) -> tuple[float, float] | None:
        """The range that `evidence` gives a parameter, each end read as the parameter itself would be."""
        ends = self.evidence.get(key, Evidence()).range
        if ends is None:
            return None
        part, name = key.split(".")
        low, high = (getattr(type(getattr(self, part))(**{name: end}), name) for end in ends)
        return low, high
