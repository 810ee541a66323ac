"""The way from the agent to the server and back, where calls die and observations bloat."""

from hashlib import blake2b
from typing import Any

import msgspec

from mcp_lab.agent.context import CHARACTERS_PER_TOKEN, tokens_in
from mcp_lab.agent.model import Model
from mcp_lab.agent.toolbox import Arguments
from mcp_lab.client import Client
from mcp_lab.faults import Draws, Luck
from mcp_lab.tasks.plan import Step
from mcp_lab.tasks.queries import value_of

JOURNAL = "mcp-lab/journal"
LOST = "Connection lost. The call may or may not have taken effect."
FILLER = "." * CHARACTERS_PER_TOKEN


class Call(msgspec.Struct, frozen=True):  # Made on every step, in a fifth of a NamedTuple's time.
    tool: str
    arguments: Arguments
    fault: str | None = None
    """The fault that made the agent send this, if any."""


class Observation(msgspec.Struct, frozen=True):
    text: str
    value: Any
    is_error: bool
    fault: str | None = None
    """The fault that struck on the way, if any."""


class Channel:
    def __init__(self, client: Client, model: Model, draws: Draws) -> None:
        self._client, self._model, self._draws = client, model, draws
        self.wrote = False

    def send(self, step: Step, call: Call, luck: Luck) -> Observation:
        model = self._model
        dies = luck.partial < model.faults.partial
        if dies and luck.dies_after_effect >= model.behaviour.dies_after_effect:
            return Observation(LOST, None, True, "partial")
        key = None
        if call.tool in model.toolbox.writes:
            self.wrote = True
            key = self._idempotency_key(step, call)
        reply = self._client.call_tool(call.tool, call.arguments, key)
        if dies:
            return Observation(LOST, None, True, "partial")

        text, fault, unusable = reply.text, None, reply.is_error
        if luck.context < model.faults.context:
            text, fault = text + FILLER * model.behaviour.bloat_tokens, "context"
        if model.mitigations.truncation and tokens_in(text) > model.limits.observation_tokens:
            text = text[: model.limits.observation_tokens * CHARACTERS_PER_TOKEN]
            unusable |= luck.truncation_loses < model.behaviour.truncation_loses
        return Observation(text, None if unusable else value_of(reply), unusable, fault)

    def roll_back(self) -> int:
        """Undo the episode's writes, where the server keeps a journal. Returns how many there were."""
        if not self.wrote or JOURNAL not in (self._client.capabilities.get("experimental") or ()):
            return 0
        return int(self._client.request(f"{JOURNAL}/rollback", {"checkpoint": 0})["undone"])

    def _idempotency_key(self, step: Step, call: Call) -> str:
        """The same write gets the same key from any context, so a retry by a fresh worker is known too."""
        write = msgspec.json.encode([self._draws.key, step.label, call.tool, call.arguments])
        return blake2b(write, digest_size=12).hexdigest()
