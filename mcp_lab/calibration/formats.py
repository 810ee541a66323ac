"""Recognising episodes in JSON values, whatever wraps them."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from zlib import crc32

from mcp_lab.calibration.calls import Call, Episode, Transcript, is_message
from mcp_lab.calibration.reading import Warn

_MESSAGE_KEYS = ("messages", "traj", "trajectory", "conversation", "history")
_TASK_KEYS = ("task_id", "task", "instance_id")
_SESSION_KEYS = ("session_id", "sessionId", "conversation_id")
_OUTCOME_KEYS = ("reward", "success", "is_success", "outcome")
_OUTCOMES = {"true": True, "success": True} | dict.fromkeys(
    ("false", "failure", "failed", "wrong", "damage"), False
)
_DEEPEST_WRAPPER = 4
_UNKNOWN = "no chat messages, tau-bench results or mcp-lab trace here"


class Recogniser:
    """Finds the episodes in one file."""

    def __init__(self, pattern: re.Pattern[str], warn: Warn) -> None:
        self._pattern, self._warn = pattern, warn
        self._sessions: dict[str | None, Transcript] = {}
        self._domain = self._agent = ""

    def episodes(self, values: Iterable[tuple[str, Any]]) -> Iterator[Episode]:
        for where, value in values:
            yield from self._within(value, where, None)
        yield from (transcript.finish() for transcript in self._sessions.values())

    def _within(self, value: Any, where: str, task: str | None) -> Iterator[Episode]:
        try:
            if message := _loose_message(value):
                session = _first(value, _SESSION_KEYS)
                self._sessions.setdefault(session, Transcript(self._pattern)).add(message)
            elif _is_replay(value):
                yield self._replay(value)
            elif (messages := _messages(value)) is not None:
                yield self._chat(value if isinstance(value, dict) else {}, messages, where, task)
            elif not _holds_episodes(value):
                self._warn(f"{where}: {_UNKNOWN}")
            elif isinstance(value, list):
                for position, part in enumerate(value, 1):
                    yield from self._within(part, f"{where}, item {position}", task)
            elif "simulations" in value:  # Its `tasks` may hold messages too, which nobody ran.
                self._domain = str(_at(value, "info", "environment_info", "domain_name") or "")
                self._agent = str(_at(value, "info", "agent_info", "llm") or "")
                yield from self._within(value["simulations"], where, None)
            else:
                for part in filter(_holds_episodes, value.values()):
                    yield from self._within(part, where, _first(value, _TASK_KEYS) or task)
        except ValueError as error:
            self._warn(f"{where}: {error}")
        except RecursionError:
            self._warn(f"{where}: nested too deeply")

    def _chat(self, record: dict[str, Any], messages: list[Any], where: str, task: str | None) -> Episode:
        transcript = Transcript(self._pattern)
        for position, entry in enumerate(messages, 1):
            if message := _loose_message(entry):
                transcript.add(message)
            else:
                self._warn(f"{where}, message {position}: it has no role")
        episode = transcript.finish()
        if "traj" in record:
            episode.format = "tau-bench"
            if messages and _at(messages[0], "role") == "system":  # Only the policy tells its domains apart.
                self._domain = str(crc32(str(messages[0].get("content")).encode(errors="replace")))
        elif "reward_info" in record:
            episode.format = "tau2-bench"
        facts = record
        for key in ("metadata", "reward_info"):
            if isinstance(record.get(key), dict):
                facts = record[key] | {name: fact for name, fact in facts.items() if fact is not None}
        if task := _first(facts, _TASK_KEYS) or task:
            episode.task, episode.agent = f"{self._domain}/{task}", self._agent
        episode.success = _success(facts)
        return episode

    def _replay(self, record: dict[str, Any]) -> Episode:
        """The labels `faults` and `reading` are never looked at."""
        calls: list[Call] = []
        redoing = False
        for event in record["trace"]:
            kind = _at(event, "event")
            if kind == "call":
                call = Call.of(event.get("tool"), event.get("arguments"), len(calls))
                call.answer(event, event.get("reply"), self._pattern)
                call.step = None if redoing else _first(event, ("step",))
                call.context = _first(event, ("context",))
                calls.append(call)
            elif kind == "stop" and calls and calls[-1].step == event.get("step"):
                calls[-1].stop = str(event.get("cause"))
            elif kind == "restart" or (kind == "check" and not event.get("approved")):
                redoing = True
        task, topology = _first(record, _TASK_KEYS), str(record.get("topology"))
        return Episode("mcp-lab", calls, task, topology, _success(record))


def _loose_message(value: Any) -> Any:
    if not isinstance(value, dict) or any(isinstance(value.get(key), list) for key in _MESSAGE_KEYS):
        return None
    return value if is_message(value) else value["message"] if is_message(value.get("message")) else None


def _is_replay(value: Any) -> bool:
    trace = _at(value, "trace")
    return isinstance(trace, list) and any(_at(event, "event") in ("open", "call") for event in trace)


def _messages(value: Any) -> list[Any] | None:
    if isinstance(value, list):
        return value if any(map(_loose_message, value)) else None
    if not isinstance(value, dict):
        return None
    for key in _MESSAGE_KEYS:
        if value.get(key) == [] and _success(value) is not None:  # A run that crashed still failed.
            return []
        if isinstance(value.get(key), list) and (found := _messages(value[key])):
            return found
    others = [part for part in value.values() if isinstance(part, list) and _messages(part)]
    return others[0] if len(others) == 1 else None


def _holds_episodes(value: Any, depth: int = _DEEPEST_WRAPPER) -> bool:
    if not isinstance(value, list | dict):
        return False
    if _is_replay(value) or _messages(value) is not None:
        return True
    parts = value.values() if isinstance(value, dict) else value
    return depth > 0 and any(_holds_episodes(part, depth - 1) for part in parts)


def _success(record: dict[str, Any]) -> bool | None:
    text = _first(record, _OUTCOME_KEYS) or _first(_at(record, "reward_info"), ("reward",))
    try:
        return None if text is None or text == "nan" else float(text) >= 1 - 1e-6
    except ValueError:
        return _OUTCOMES.get(str(text).lower())


def _first(record: Any, keys: Iterable[str]) -> str | None:
    """The first of these keys that has a value, as text, so that 7 and "7" are one task."""
    for key in keys if isinstance(record, dict) else ():
        if (value := record.get(key)) is not None and value != "":
            return str(value)
    return None


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value
