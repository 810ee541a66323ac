"""One client's conversation with a server: a message in, at most one message out."""

from collections.abc import Callable
from typing import Any

from .arguments import checker
from .catalogue import Catalogue, ToolError
from .jsonrpc import INVALID_PARAMS, METHOD_NOT_FOUND, Json, RpcError, decode, encode, quote


class Session:
    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self._checks = {name: checker(tool.input_schema) for name, tool in catalogue.tools.items()}
        self._methods: dict[str, Callable[[Json], Json]] = {
            "initialize": self._initialize,
            "tools/list": self._list_tools,
            "tools/call": self._call_tool,
            "resources/read": self._read,
            **catalogue.methods,
        }

    def handle(self, message: bytes) -> bytes | None:
        request = decode(message)
        if "id" not in request:
            return None
        try:
            if request["method"] not in self._methods:
                raise RpcError(METHOD_NOT_FOUND, f"Unknown method {quote(request['method'])}.")
            result = self._methods[request["method"]](request.get("params", {}))
            return encode({"jsonrpc": "2.0", "id": request["id"], "result": result})
        except RpcError as error:
            return encode({"jsonrpc": "2.0", "id": request["id"], "error": error.body})

    def _initialize(self, params: Json) -> Json:
        capabilities: Json = {"tools": {}, "resources": {}, "prompts": {}}
        if self.catalogue.methods:
            capabilities["experimental"] = {name.rpartition("/")[0]: {} for name in self.catalogue.methods}
        return {
            "protocolVersion": "2025-11-25",
            "capabilities": capabilities,
            "serverInfo": self.catalogue.info,
        }

    def _list_tools(self, params: Json) -> Json:
        tools: list[Any] = [
            {"name": name, "description": tool.description, "inputSchema": tool.input_schema,
             "outputSchema": tool.output_schema, "annotations": tool.annotations}
            for name, tool in self.catalogue.tools.items()
        ]  # fmt: skip
        return {"tools": tools}

    def _read(self, params: Json) -> Json:
        resource = self.catalogue.resources[params["uri"]]
        return {"contents": [{"uri": params["uri"], "mimeType": resource.mime_type, **resource.read()}]}

    def _call_tool(self, params: Json) -> Json:
        name, arguments = params["name"], params.get("arguments", {})
        if name not in self._checks:
            error = ToolError("Unknown tool.", f"{quote(name)} is not one of: {', '.join(self._checks)}.")
            raise RpcError(INVALID_PARAMS, self._explain(error))
        try:
            self._checks[name](arguments)
            value = self.catalogue.tools[name].run(arguments, params.get("_meta", {}))
        except ToolError as error:
            return {"content": [{"type": "text", "text": self._explain(error)}], "isError": True}
        return {"content": [{"type": "text", "text": encode(value).decode()}], "structuredContent": value}

    def _explain(self, error: ToolError) -> str:
        return f"{error.problem} {error.advice}" if self.catalogue.gives_advice else error.problem
