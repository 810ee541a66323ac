"""The tools as the agent knows them: only what `tools/list` says."""

from collections.abc import Iterator
from typing import Any

import msgspec

from mcp_lab.agent.context import tokens_in

Arguments = dict[str, Any]


class Toolbox:
    def __init__(self, listed: list[dict[str, Any]]) -> None:
        self.names = tuple(tool["name"] for tool in listed)
        self._schemas = {tool["name"]: tool.get("inputSchema") or {} for tool in listed}
        hints = {tool["name"]: tool.get("annotations") or {} for tool in listed}
        # MCP's defaults: a tool that says nothing may write, and a write may destroy.
        self.writes = frozenset(name for name in self.names if hints[name].get("readOnlyHint") is not True)
        self.destroys = frozenset(name for name in self.writes if hints[name].get("destructiveHint", True))
        self.tokens = {
            tool["name"]: tokens_in(
                msgspec.json.encode([tool.get(part) for part in ("name", "description", "inputSchema")])
            )
            for tool in listed
        }

    def fitted(self, tool: str, intended: Arguments) -> Arguments:
        """Arguments for a tool that was not meant, in the right shape, made from the values at hand."""
        schema = self._schemas[tool]
        at_hand = next(_strings(intended), "unknown")
        return {
            name: intended[name]
            if name in intended
            else _shaped(schema.get("properties", {}).get(name), at_hand)
            for name in schema.get("required", ())
        }

    def garbled(self, tool: str, intended: Arguments) -> Arguments:
        """The intended arguments, with one of them sent as the wrong type."""
        name = next(iter(intended or self._schemas[tool].get("properties", ())), "input")
        value = intended.get(name)
        return {**intended, name: str(value) if isinstance(value, list | dict) else [value]}


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _strings(part)


def _shaped(schema: Any, text: str) -> Any:
    if not isinstance(schema, dict):
        return text
    if schema.get("enum"):
        return schema["enum"][0]
    if schema.get("type") == "array":
        return [_shaped(schema.get("items"), text)]
    return {"integer": 1, "number": 1, "boolean": False, "object": {}}.get(str(schema.get("type")), text)
