"""The ReAct loop: think, call, observe, until the steps are done or a limit is met."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from mcp_lab.agent.channel import Call, Channel
from mcp_lab.agent.context import Context, tokens_in
from mcp_lab.agent.ledger import Ledger
from mcp_lab.agent.model import Model
from mcp_lab.agent.policy import Policy, Reading
from mcp_lab.faults import Draws
from mcp_lab.tasks.plan import Result, Step, Unit

Event = dict[str, Any]
LOOP_WARNING = "You have made this call before, with the same result. Use that result, or do something else."
_CLAIMED_DONE = "claimed done"


@dataclass(slots=True)
class Budget:
    """The calls left to whoever holds this. Several units may share one."""

    calls: int


class Loop:
    """One per episode, whichever contexts do the work: tries are counted across all of them."""

    def __init__(
        self, policy: Policy, channel: Channel, model: Model, draws: Draws, trace: list[Event] | None
    ) -> None:
        self.policy, self.channel, self.model, self.draws = policy, channel, model, draws
        self._trace = trace
        self._tries: dict[str, int] = {}
        self.failed_tries: dict[str, int] = defaultdict(int)
        self.ledger = Ledger(model.costs)
        self.faults: set[str] = set()

    def work(self, context: Context, steps: Unit, budget: Budget, patience: int | None) -> str | None:
        """Returns None when the agent believes that the steps are done, or else why it stopped."""
        context.used = True
        for step in steps:
            stop = self._work_on(context, step, budget, patience)
            if stop is _CLAIMED_DONE:
                break
            if stop:
                self.record("stop", context, step=step.label, cause=stop)
                return stop
        return None

    def _work_on(self, context: Context, step: Step, budget: Budget, patience: int | None) -> str | None:
        limits, label = self.model.limits, step.label
        errors = repeats = 0
        previous = reading = None
        while self.failed_tries.get(label, 0) < limits.tries:
            if errors == patience:
                return "tool_error"
            if context.full or budget.calls == 0:
                if reading is not Reading.FAILED:  # An error has been counted already.
                    self.failed_tries[label] += 1
                return "context_full" if context.full else "step_limit"
            budget.calls -= 1
            call, reading = self._try(context, step)
            if call is None:
                return _CLAIMED_DONE
            if reading is Reading.DONE:
                return None

            if reading is Reading.NO_PROGRESS and self.model.mitigations.loop_detection:
                repeats = repeats + 1 if call == previous else 1
                if repeats >= limits.loop_repeats:
                    self.ledger.read(context, tokens_in(LOOP_WARNING))
                    self.record("warning", context, step=label, text=LOOP_WARNING)
                    context.warned, repeats, reading = True, 0, Reading.FAILED
            previous = call
            if reading is Reading.FAILED:
                errors += 1
                self.failed_tries[label] += 1
                context.errors.add(label)
        return "error_cascade"

    def _try(self, context: Context, step: Step) -> tuple[Call | None, Reading]:
        attempt = self._tries.get(step.label, 0)
        self._tries[step.label] = attempt + 1
        luck = self.draws.at(step.label, attempt)
        call = self.policy.act(context, step, luck)
        context.warned = False
        if call is None:
            self.record("claim", context, "early_success", step=step.label)
            return None, Reading.DONE

        ledger, costs = self.ledger, self.model.costs
        ledger.turn(context, costs.turn_tokens)
        seen = self.channel.send(step, call, luck)
        ledger.read(context, tokens_in(seen.text))
        ledger.steps += 1
        ledger.seconds += costs.call_seconds

        # What lies past the window is never read.
        reading = Reading.NO_PROGRESS if context.full else self.policy.read(context, step, call, seen, luck)
        if reading is Reading.DONE:
            context.results[step.label] = Result(call.tool, seen.value)
        if call.fault:
            self.faults.add(call.fault)
        if seen.fault:
            self.faults.add(seen.fault)
        if self._trace is not None:
            self.record(
                "call", context, call.fault, seen.fault, step=step.label, tool=call.tool,
                arguments=call.arguments, reply=seen.text, is_error=seen.is_error, reading=reading.value,
            )  # fmt: skip
        return call, reading

    def record(self, event: str, context: Context, *faults: str | None, **details: Any) -> None:
        """Note which faults struck and, in a replay, all that happened."""
        for fault in faults:
            if fault:
                self.faults.add(fault)
        if self._trace is not None:
            spent = {"tokens": self.ledger.tokens, "seconds": round(self.ledger.seconds, 6)}
            struck = [fault for fault in faults if fault]
            self._trace.append(
                {"event": event, "context": context.name, **details, "faults": struck, **spent}
            )
