"""The topologies: one arrangement of contexts, and named settings of its switches."""

from collections.abc import Callable
from itertools import count
from typing import Literal, Self

from pydantic import model_validator

from mcp_lab.agent.context import Context
from mcp_lab.agent.episode import Ending, Episode
from mcp_lab.agent.loop import Budget
from mcp_lab.parameters import Count, Section, switch
from mcp_lab.tasks.plan import Unit

Topology = Callable[[Episode], Ending]


class Design(Section):
    """The switches. Their defaults are the single agent."""

    units: Literal["plan", "stages", "steps"] = switch("plan", "How the plan is cut into units")
    router: bool = switch(False, "A supervisor dispatches each unit and collects its report")
    isolate: bool = switch(False, "Each unit runs in a fresh context")
    budget: Literal["unit", "plan", "pooled"] = switch(
        "unit",
        "One step budget per unit, one for the plan, or all a supervisor's workers could spend",
    )
    patience: Count | None = switch(None, "Errors at one step after which a unit is handed back")
    dispatches: Count = switch(1, "Times that a failing unit may be started")
    check: bool = switch(False, "A critic checks each unit, and a rejected one is done again")
    attempts: Count = switch(1, "Attempts at the whole task")
    review: bool = switch(False, "A critic checks an attempt that looks successful, if one is left")
    lesson: bool = switch(False, "The next attempt is told of the errors in view")
    parallel: bool = switch(False, "Independent steps are dispatched side by side")
    narrow_tools: bool = switch(False, "A worker sees only the tools that its unit needs")

    @model_validator(mode="after")
    def _refuse_idle_switches(self) -> Self:
        if self.parallel and not (self.router and self.isolate and self.units == "steps"):
            raise ValueError("`parallel` needs `router: true`, `isolate: true` and `units: steps`")
        if self.narrow_tools and not self.router:
            raise ValueError("`narrow_tools` needs `router: true`")
        return self

    def __call__(self, episode: Episode) -> Ending:
        return run_task(self, episode)


def run_task(design: Design, episode: Episode) -> Ending:
    name = "supervisor" if design.router else "agent"
    tools = () if design.router and design.isolate else None
    context, stop = run_attempt(design, episode, episode.open(name, tools))
    for _ in range(design.attempts - 1):
        if design.review and not stop:
            stop = episode.check(context, episode.plan.steps)
        if not stop:
            break
        fresh = episode.open(name, tools)
        episode.restart(context, fresh, design.lesson)
        context, stop = run_attempt(design, episode, fresh)
    return episode.finish(context, stop)


def run_attempt(design: Design, episode: Episode, context: Context) -> tuple[Context, str | None]:
    plan, shared = episode.plan, shared_budget(design, episode)
    if design.parallel:
        for wave in plan.waves:
            ends = episode.side_by_side(
                lambda step: run_unit(design, episode, context, (step,), shared), wave
            )
            if stop := next((stop for _, stop in ends if stop), None):
                return context, stop
        return context, None
    units: dict[str, list[Unit]] = {
        "plan": [plan.steps],
        "stages": plan.stages,
        "steps": [(step,) for step in plan.steps],
    }
    for unit in units[design.units]:
        context, stop = run_unit(design, episode, context, unit, shared)
        if stop:
            return context, stop
    return context, None


def run_unit(
    design: Design, episode: Episode, context: Context, unit: Unit, shared: Budget | None
) -> tuple[Context, str | None]:
    starts = count(1)
    while True:
        if design.router:
            if context.full:
                return context, "context_full"
            worker = episode.dispatch(context, unit, design.isolate, design.narrow_tools)
            stop = episode.work(worker, unit, shared, design.patience)
            episode.report(worker, context, unit)
        else:
            if design.isolate and context.used:
                context = episode.hand_off(context)
            stop = episode.work(context, unit, shared, design.patience)
        may_redo = not stop or next(starts) < design.dispatches
        if design.check and not stop:
            stop = episode.check(context, unit)
        if not (stop and may_redo and episode.tries_left(unit)) or (shared and not shared.calls):
            return context, stop


def shared_budget(design: Design, episode: Episode) -> Budget | None:
    steps = episode.plan.steps
    if design.budget == "pooled":
        return Budget(episode.budget(steps[:1]).calls * episode.limits.tries * len(steps))
    return episode.budget(steps) if design.budget == "plan" else None


_SUPERVISOR = Design(units="steps", router=True, isolate=True, patience=1, dispatches=3)

DESIGNS = {
    "single": Design(),
    "supervisor": _SUPERVISOR,
    "pipeline": Design(units="stages", isolate=True),
    "reflexive": Design(attempts=2, review=True, lesson=True),
    # Controls, each one switch away from the single agent or the supervisor.
    "single_retry": Design(attempts=2),
    "single_pooled": Design(budget="pooled"),
    "supervisor_shared": _SUPERVISOR.model_copy(update={"isolate": False}),
    "supervisor_checks": _SUPERVISOR.model_copy(update={"check": True}),
    "supervisor_parallel": _SUPERVISOR.model_copy(update={"parallel": True}),
    "supervisor_narrow": _SUPERVISOR.model_copy(update={"narrow_tools": True}),
}
