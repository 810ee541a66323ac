"""The stdio transport, for any server: whatever it does wrong becomes a ServerError within the time limit."""

import os
import shlex
import time
from collections.abc import Mapping
from typing import Any

from mcp_lab.server.jsonrpc import BYTE_ORDER_MARK, METHOD_NOT_FOUND, Json, decode, encode

from .process import MAX_UNREAD_BYTES, Process
from .transport import ServerError


class Stdio:
    """Starts `command`, with `env`, if given, as its whole environment. The time limit is per request."""

    def __init__(
        self,
        command: list[str],
        *,
        cwd: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
        timeout_seconds: float = 30,
    ) -> None:
        if not command:
            raise ServerError("The server's command is empty.")
        self._name = f"The server `{shlex.join(command)}`"
        self._timeout_seconds = timeout_seconds
        self._failure: str | None = None
        try:
            self._process = Process(command, cwd, env)
        except (OSError, ValueError) as error:
            raise ServerError(f"{self._name} could not be started: {error}") from None

    def exchange(self, message: bytes) -> bytes:
        if self._failure:
            raise ServerError(self._failure)
        request = decode(message)
        deadline = time.monotonic() + self._timeout_seconds
        try:
            self._process.write_line(message, deadline)
            return self._await_reply(request["id"], deadline) if "id" in request else b""
        except TimeoutError:
            problem = f"did not answer {request['method']} within {self._timeout_seconds:g} seconds"
        except OverflowError:
            problem = f"sent more than the limit of {MAX_UNREAD_BYTES >> 20} MiB for one reply"
        except (EOFError, BrokenPipeError):
            status = self._process.stop(politely=True)
            ending = "closed its pipes" if status is None else f"exited with status {status}"
            problem = f"{ending} before it answered {request['method']}"
        raise self._fail(problem)

    def close(self) -> None:
        self._failure = self._failure or f"{self._name} has been closed."
        self._process.stop(politely=True)

    def _await_reply(self, request_id: object, deadline: float) -> bytes:
        while True:
            line = self._process.read_line(deadline).removeprefix(BYTE_ORDER_MARK).strip()
            if not line:
                continue
            message = _parse(line)
            if message is None:
                raise self._fail(f"wrote something other than JSON-RPC to stdout: {_excerpt(line)}")
            if "method" not in message:
                # An error with no id is about our request too: only one is ever open.
                if message.get("id") == request_id or (message.get("id") is None and "error" in message):
                    return line
                raise self._fail(f"answered a request that was not made: {_excerpt(line)}")
            if "id" in message:
                self._process.write_line(_answer(message), deadline)

    def _fail(self, problem: str) -> ServerError:
        self._process.stop(politely=False)
        self._failure = f"{self._name} {problem}."
        if tail := self._process.stderr_tail.decode(errors="replace").strip():
            self._failure += f" Its stderr ended:\n{tail}"
        return ServerError(self._failure)


def _parse(line: bytes) -> Json | None:
    try:
        message: Any = decode(line)
    except (ValueError, RecursionError):
        return None
    return message if isinstance(message, dict) and message.get("jsonrpc") == "2.0" else None


def _answer(request: Json) -> bytes:
    """We declare no capabilities, so ping is all that a server may ask of us."""
    refusal = {"error": {"code": METHOD_NOT_FOUND, "message": "This client answers only ping."}}
    outcome: Json = {"result": {}} if request["method"] == "ping" else refusal
    return encode({"jsonrpc": "2.0", "id": request["id"], **outcome})


def _excerpt(line: bytes) -> str:
    return repr(line[:200].decode(errors="replace"))
