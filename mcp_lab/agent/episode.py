"""The operations that a topology is written in. Rates and costs belong to these, whoever performs them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec

from mcp_lab.agent.context import Context, tokens_in
from mcp_lab.agent.loop import Budget, Loop
from mcp_lab.errors import InputError
from mcp_lab.tasks.plan import Plan, Step

Job = TypeVar("Job")
Done = TypeVar("Done")


class Ending(NamedTuple):
    """An episode's last word: an answer, or why it gave up."""

    answer: Any
    stop: str | None


class Episode:
    """One task in one trial, as a topology sees it: `plan`, `limits` and the methods below."""

    def __init__(self, plan: Plan, loop: Loop) -> None:
        self.plan, self.limits = plan, loop.model.limits
        self._loop, self._model, self._ledger, self._record = loop, loop.model, loop.ledger, loop.record
        self._opened: dict[str, int] = defaultdict(int)
        self._prefixes: dict[tuple[str, ...], int] = {}
        self._operations: dict[tuple[str, str], int] = defaultdict(int)

    def open(self, name: str = "agent", tools: Iterable[str] | None = None) -> Context:
        """A fresh context that holds the prompt, the goal and the schemas of `tools` (by default, all)."""
        toolbox = self._model.toolbox
        visible = toolbox.names if tools is None else tuple(tools)
        self._opened[name] += 1
        context = Context(f"{name} {self._opened[name]}", visible, self.limits.window_tokens)
        if visible in self._prefixes:
            context.sent = self._prefixes[visible]
        else:
            schemas = sum(map(toolbox.tokens.__getitem__, visible))
            self._prefixes[visible] = self._model.costs.prompt_tokens + schemas
        self._ledger.read(context, self._prefixes[visible] + tokens_in(self.plan.goal))
        self._record("open", context)
        return context

    def budget(self, steps: Sequence[Step]) -> Budget:
        """The step budget that the study's one rule gives to a unit of this length."""
        return Budget(self.limits.budget_factor * len(steps) + self.limits.budget_spare)

    def work(
        self,
        context: Context,
        steps: Sequence[Step],
        budget: Budget | None = None,
        patience: int | None = None,
    ) -> str | None:
        """Run a unit of work. Returns None, or why it stopped; `patience` errors at a step stop it too."""
        if not context.tools:
            raise InputError(
                f"the context '{context.name}' has no tools, so it cannot work; dispatch instead"
            )
        return self._loop.work(context, tuple(steps), budget or self.budget(steps), patience)

    def tries_left(self, steps: Sequence[Step]) -> bool:
        return all(self._loop.failed_tries[step.label] < self.limits.tries for step in steps)

    def dispatch(
        self, lead: Context, steps: Sequence[Step], isolate: bool = True, narrow_tools: bool = False
    ) -> Context:
        """Brief a worker: a fresh one with the results it needs, or else one inside the lead's history."""
        everything = self._model.toolbox.names
        needed, rate = {step.tool: None for step in steps}, self._model.faults.misroute
        tools, fault = tuple(needed) if narrow_tools else everything, None
        others = tuple(name for name in everything if name not in needed) if rate else ()
        if others and self._strikes(rate, "misroute", steps):
            chosen = int(self._draw("which_worker", steps) * len(others))
            tools, fault = (others[chosen],) if narrow_tools else others, "misroute"
        worker = self.open("worker", tools) if isolate else lead
        worker.tools = tools
        self._pass(lead, worker, [label for step in steps for label in step.arguments.needs])
        self._ledger.handoffs += 1
        self._record("dispatch", lead, fault, to=worker.name, step=steps[0].label)
        return worker

    def report(self, worker: Context, lead: Context, steps: Sequence[Step]) -> None:
        """Bring a worker's results back. With its dispatch, this is one handoff."""
        self._pass(worker, lead, [step.label for step in steps])
        self._record("report", worker, self._lose_newest(lead, steps), to=lead.name)

    def hand_off(self, source: Context) -> Context:
        """Move to a fresh context that gets every result so far, and none of the errors."""
        target = self.open("stage")
        self._pass(source, target, source.results)
        self._ledger.handoffs += 1
        self._record("handoff", source, self._lose_newest(target, self.plan.steps), to=target.name)
        return target

    def check(self, context: Context, steps: Sequence[Step]) -> str | None:
        """Ask the critic. Returns None, or "rejected", which counts as a failed try at the last step."""
        self._ledger.turn(context, self._model.costs.reflection_tokens)
        context.size -= (
            self._model.costs.reflection_tokens
        )  # The critic is a side call: its words do not stay.
        approved = self._loop.policy.approve(context, tuple(steps), self._draw("check", steps))
        self._record("check", context, approved=approved)
        if approved:
            return None
        self._loop.failed_tries[steps[-1].label] += 1
        return "rejected"

    def restart(self, old: Context, fresh: Context, lesson: bool = False) -> None:
        """Begin another attempt in `fresh`: undo the writes, renew the tries, and perhaps pass a lesson."""
        self._roll_back(old)
        self._loop.failed_tries.clear()
        lost = False
        if lesson:
            self._ledger.turn(old, self._model.costs.reflection_tokens)
            self._ledger.read(fresh, self._model.costs.reflection_tokens)
            self._ledger.handoffs += 1
            lost = self._strikes(self._model.faults.handoff_loss, "lesson", self.plan.steps)
            if not lost:
                fresh.errors |= old.errors
        self._record("restart", old, "handoff_loss" if lost else None, to=fresh.name, lesson=lesson)

    def side_by_side(self, run: Callable[[Job], Done], jobs: Iterable[Job]) -> list[Done]:
        """Run every job as if at once: the clock moves on to the end of the slowest."""
        ledger, done = self._ledger, []
        start = end = ledger.seconds
        for position, job in enumerate(jobs):
            ledger.seconds = start + position * self._model.costs.stagger_seconds
            done.append(run(job))
            end = max(end, ledger.seconds)
        ledger.seconds = end
        return done

    def finish(self, context: Context, stop: str | None = None) -> Ending:
        """Answer from what `context` holds or, given a reason to stop, give up and undo the writes."""
        stop = stop or ("context_full" if context.full else None)
        self._ledger.turn(context, self._model.costs.turn_tokens)
        if stop:
            self._roll_back(context)
        answer = None if stop else self._loop.policy.answer(context)
        self._record("finish", context, answer=answer, cause=stop)
        return Ending(answer, stop)

    def _pass(self, source: Context, target: Context, labels: Iterable[str]) -> None:
        """One context writes a message with some results in it, and another reads it."""
        size = self._model.costs.handoff_tokens
        if target is not source:
            carried = {label: source.results[label] for label in labels if label in source.results}
            size += tokens_in(msgspec.json.encode([result.value for result in carried.values()]))
            target.results.update(carried)
            self._ledger.read(target, size)
        self._ledger.turn(source, size)

    def _lose_newest(self, target: Context, steps: Sequence[Step]) -> str | None:
        rate = self._model.faults.handoff_loss
        newest = [step for step in steps if step.label in target.results][-1:] if rate else None
        if newest and self._strikes(rate, "handoff_loss", newest):
            del target.results[newest[0].label]
            return "handoff_loss"
        return None

    def _roll_back(self, context: Context) -> None:
        if undone := self._loop.channel.roll_back():
            self._record("rollback", context, undone=undone)

    def _strikes(self, rate: float, operation: str, steps: Sequence[Step]) -> bool:
        return rate > 0 and self._draw(operation, steps) < rate

    def _draw(self, operation: str, steps: Sequence[Step]) -> float:
        """Keyed by the operation, the step that it ends on, and how often that has been done before."""
        key = (operation, steps[-1].label)
        self._operations[key] += 1
        return self._loop.draws.uniform(*key, self._operations[key])
