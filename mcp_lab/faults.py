"""The independent variable: how often faults begin, how the agent reacts, and the draws that decide.

A fault changes what the agent does or sees. It never decides the outcome.
"""

from functools import lru_cache
from hashlib import blake2b
from struct import Struct
from typing import NamedTuple, Self

from mcp_lab.parameters import Count, Rate, Section, parameter

MODES = ("loop", "wrong_tool", "cascade", "context", "partial", "destructive")


class Faults(Section):
    """Rates of onset. `fault_scale` multiplies all of them."""

    loop: Rate = parameter(0.02, "per call", "The agent starts to repeat a call and makes no progress")
    wrong_tool: Rate = parameter(0.16, "per call", "It calls another tool that it can see")
    cascade: Rate = parameter(0.05, "per call", "It sends a bad argument")
    context: Rate = parameter(0.05, "per call", "The observation arrives bloated")
    partial: Rate = parameter(0.02, "per call", "The call dies in transit")
    destructive: Rate = parameter(0.01, "per call", "It calls a destructive tool unasked")
    early_success: Rate = parameter(0.0, "per call", "It claims that its unit is done instead of calling")
    misroute: Rate = parameter(0.0, "per dispatch", "The work goes to a worker that lacks the right tool")
    handoff_loss: Rate = parameter(0.0, "per handoff", "The newest result, or the lesson, is silently lost")
    false_alarm: Rate = parameter(0.05, "per check", "The critic rejects sound work")

    def scaled(self, factor: float) -> Self:
        return self.model_copy(update={name: min(1.0, rate * factor) for name, rate in self})


class Behaviour(Section):
    """What happens once a fault has begun."""

    loop_persists: Rate = parameter(0.9, "per repeat", "A loop goes on in the same context")
    loop_carries: Rate = parameter(0.0, "per fresh context", "A loop goes on in a fresh context")
    loop_resumes: Rate = parameter(0.3, "per warning", "A loop goes on after the loop detector's warning")
    arguments_fit: Rate = parameter(0.5, "per wrong call", "The arguments fit the wrong tool's schema")
    slip_noticed: Rate = parameter(0.5, "per wrong success", "The agent notices that the wrong tool answered")
    schema_effect: Rate = parameter(0.5, "share", "Wrong calls that clearer schemas prevent")
    error_repeats: Rate = parameter(0.6, "per bad argument", "The next try is bad for the same reason")
    memory_effect: Rate = parameter(0.3, "share", "Such repeats prevented when the context holds the error")
    hint_effect: Rate = parameter(0.5, "share", "Remaining repeats prevented when that error is actionable")
    bloat_tokens: Count = parameter(4000, "tokens", "What bloat adds to an observation")
    truncation_loses: Rate = parameter(0.1, "per cut", "The part that the agent needs lies past the cut")
    dies_after_effect: Rate = parameter(0.5, "per lost call", "The call took effect before it died")
    blind_echo: Rate = parameter(0.1, "per unasked token", "The agent confirms a deletion without thought")
    critic_misses: Rate = parameter(0.4, "per check", "The critic passes work that holds a slip")
    sticky: Rate = parameter(0.0, "share", "Faults that belong to the task's step and recur on every try")


class Luck(NamedTuple):
    """One uniform number per question that a try can raise. Append only: the order fixes every result."""

    loop: float
    wrong_tool: float
    cascade: float
    context: float
    partial: float
    destructive: float
    early_success: float
    which_tool: float
    arguments_fit: float
    slip_noticed: float
    dies_after_effect: float
    blind_echo: float
    truncation_loses: float


_ONSETS = Luck._fields.index("which_tool")
_lanes = Struct(f"<{len(Luck._fields)}I").unpack_from


def _digest(*key: object) -> bytes:
    return blake2b(ascii(key).encode()).digest()


def _luck(*key: object) -> Luck:
    return Luck._make([lane * 2.0**-32 for lane in _lanes(_digest(*key))])


@lru_cache(maxsize=4096)
def _sticky_draws(seed: int, task: str, step: str, share: float) -> dict[str, float]:
    """The onset draws that are the same at this step in every trial and on every try."""
    belongs, fixed = _luck("belongs", seed, task, step), _luck("fixed", seed, task, step)
    return {Luck._fields[lane]: fixed[lane] for lane in range(_ONSETS) if belongs[lane] < share}


class Draws:
    """The chance in one trial of one task. It knows nothing of topologies, so all meet the same faults."""

    def __init__(self, seed: int, task: str, trial: int, sticky: float = 0.0) -> None:
        self.key = (seed, task, trial)
        self._sticky = sticky
        self._drawn: dict[tuple[str, int], Luck] = {}

    def at(self, step: str, attempt: int) -> Luck:
        """The draws for one try at a step. `attempt` counts tries across the whole episode."""
        luck = self._drawn.get((step, attempt))
        if luck is None:
            luck = _luck(*self.key, step, attempt)
            if self._sticky:
                luck = luck._replace(**_sticky_draws(self.key[0], self.key[1], step, self._sticky))
            self._drawn[step, attempt] = luck
        return luck

    def uniform(self, *key: object) -> float:
        """A draw for an operation other than a call: a dispatch, a handoff or a check."""
        return int.from_bytes(_digest(*self.key, *key)[:4], "little") * 2.0**-32
