"""The policy: what stands where a language model would. The scripted one follows the plan, and errs."""

from enum import Enum
from typing import Any, Protocol

from mcp_lab.agent.channel import Call, Observation
from mcp_lab.agent.context import Context
from mcp_lab.agent.model import Model
from mcp_lab.faults import Luck
from mcp_lab.tasks.plan import Plan, Step, Unit


class Reading(Enum):
    """What the agent makes of an observation."""

    DONE = "done"
    FAILED = "failed"
    NO_PROGRESS = "no progress"


class Policy(Protocol):
    def act(self, context: Context, step: Step, luck: Luck) -> Call | None:
        """The next call, or None to claim that the unit of work is done."""

    def read(self, context: Context, step: Step, call: Call, seen: Observation, luck: Luck) -> Reading: ...

    def approve(self, context: Context, steps: Unit, draw: float) -> bool:
        """Whether the work on these steps looks sound."""

    def answer(self, context: Context) -> Any: ...


class ScriptedPolicy:
    def __init__(self, plan: Plan, model: Model) -> None:
        self._plan, self._model = plan, model
        self._last_try: dict[str, tuple[str | None, Context]] = {}
        self._echoes: dict[Context, Call] = {}

    def act(self, context: Context, step: Step, luck: Luck) -> Call | None:
        if context in self._echoes:
            return self._echoes.pop(context)
        if luck.early_success < self._model.faults.early_success:
            return None
        call = self._choose(context, step, luck)
        self._last_try[step.label] = (call.fault, context)
        return call

    def _choose(self, context: Context, step: Step, luck: Luck) -> Call:
        """The first fault that strikes, in this order, shapes the call."""
        faults, toolbox = self._model.faults, self._model.toolbox
        last_fault, last_context = self._last_try.get(step.label, (None, None))
        intended = step.arguments(context.results)
        if step.tool not in context.tools:
            return self._wrong_call(context, step, intended, luck, "misroute")

        chance = faults.loop
        if last_fault == "loop":
            chance = _either(chance, self._loop_lingers(context, last_context))
        if luck.loop < chance:
            return Call(step.tool, intended, "loop")

        if luck.destructive < faults.destructive:
            others = [name for name in context.tools if name in toolbox.destroys and name != step.tool]
            if others:
                tool = others[int(luck.which_tool * len(others))]
                return Call(tool, toolbox.fitted(tool, intended), "destructive")

        prevented = self._model.behaviour.schema_effect if self._model.mitigations.clear_schemas else 0.0
        if luck.wrong_tool < faults.wrong_tool * (1 - prevented) and len(context.tools) > 1:
            return self._wrong_call(context, step, intended, luck, "wrong_tool")

        chance = faults.cascade
        if last_fault == "cascade":
            chance = _either(chance, self._error_lingers(context, step))
        if luck.cascade < chance:
            return Call(step.tool, toolbox.garbled(step.tool, intended), "cascade")
        return Call(step.tool, intended)

    def _wrong_call(self, context: Context, step: Step, intended: Any, luck: Luck, fault: str) -> Call:
        others = [name for name in context.tools if name != step.tool]
        tool = others[int(luck.which_tool * len(others))]
        fits = luck.arguments_fit < self._model.behaviour.arguments_fit
        toolbox = self._model.toolbox
        return Call(tool, toolbox.fitted(tool, intended) if fits else toolbox.garbled(tool, intended), fault)

    def _loop_lingers(self, context: Context, looped_in: Context | None) -> float:
        behaviour = self._model.behaviour
        if context is not looped_in:
            return behaviour.loop_carries
        return behaviour.loop_resumes if context.warned else behaviour.loop_persists

    def _error_lingers(self, context: Context, step: Step) -> float:
        behaviour = self._model.behaviour
        if step.label not in context.errors:
            return behaviour.error_repeats
        hint = behaviour.hint_effect if self._model.mitigations.actionable_errors else 0.0
        return behaviour.error_repeats * (1 - behaviour.memory_effect) * (1 - hint)

    def read(self, context: Context, step: Step, call: Call, seen: Observation, luck: Luck) -> Reading:
        behaviour = self._model.behaviour
        if call.fault == "loop":
            return Reading.NO_PROGRESS
        if seen.is_error:
            return Reading.FAILED
        if call.fault == "destructive":
            token = seen.value.get("confirm_token") if isinstance(seen.value, dict) else None
            if token and luck.blind_echo < behaviour.blind_echo:
                self._echoes[context] = Call(
                    call.tool, {**call.arguments, "confirm_token": token}, call.fault
                )
            return Reading.NO_PROGRESS
        if call.tool != step.tool and luck.slip_noticed < behaviour.slip_noticed:
            return Reading.FAILED
        return Reading.DONE

    def approve(self, context: Context, steps: Unit, draw: float) -> bool:
        """The critic rereads the context: a slip is a result that is missing or came from another tool."""
        held = context.results
        if any(step.label not in held or held[step.label].tool != step.tool for step in steps):
            return draw < self._model.behaviour.critic_misses
        return draw >= self._model.faults.false_alarm

    def answer(self, context: Context) -> Any:
        return self._plan.answer(context.results)


def _either(begins: float, lingers: float) -> float:
    """The chance that a fault lingers from the last try or, failing that, begins anew."""
    return lingers + (1 - lingers) * begins
