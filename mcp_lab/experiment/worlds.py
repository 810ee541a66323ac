"""Where episodes happen: the built-in record server, or a server of the user's."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any, Protocol

from mcp_lab.agent.settings import Mitigations
from mcp_lab.agent.toolbox import Toolbox
from mcp_lab.client import Client, InProcess, Stdio
from mcp_lab.errors import InputError, RunError
from mcp_lab.experiment.study import Server, Study
from mcp_lab.parameters import suggest
from mcp_lab.server.dataset import RECORDS
from mcp_lab.server.records import Features, RecordService
from mcp_lab.tasks.grading import State
from mcp_lab.tasks.queries import search_or_null, value_of
from mcp_lab.tasks.task import Expectation

_RECORD_IDS = frozenset(record.id for record in RECORDS)


class World(Protocol):
    client: Client
    toolbox: Toolbox
    written: bool
    """Set by whoever may have changed the state since the last reset."""

    def reset(self, token_seed: int) -> None: ...

    def state(self, expect: Expectation) -> State: ...

    def close(self) -> None: ...


def open_world(study: Study) -> World:
    return OwnServer(study.server, study.folder) if study.server else RecordWorld(study.mitigations)


def features(mitigations: Mitigations) -> Features:
    return Features(**mitigations.model_dump(exclude={"loop_detection", "truncation"}))


class RecordWorld:
    """Our server, in this process. Every call is still serialised, dispatched and parsed back."""

    def __init__(self, mitigations: Mitigations) -> None:
        self._service = RecordService(features(mitigations))
        self.client = Client(InProcess(self._service.session()))
        self.client.initialize()
        self.toolbox = Toolbox(self.client.list_tools())
        self.written = False

    def reset(self, token_seed: int) -> None:
        self._service.reset(token_seed)

    def state(self, expect: Expectation) -> State:
        store = self._service.store
        intact = len(store.records) == len(_RECORD_IDS)
        deleted = frozenset() if intact else _RECORD_IDS.difference(store.records)
        return State(deleted, tuple(store.notes), _probe(self.client, expect))

    def close(self) -> None:
        self.client.close()


class OwnServer:
    """A user's server on stdio. Faults make wrong calls on purpose, so the agent sees only listed tools."""

    def __init__(self, server: Server, folder: Path) -> None:
        self._server, self._folder = server, folder
        # Commands installed beside mcp-lab are found even when its environment is not activated.
        path = os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])
        self._env = {**os.environ, "PATH": path}
        self.written = False
        self._start()
        try:
            self.toolbox = Toolbox(self._listed_tools())
            self._require_consent()
        except BaseException:
            self.client.close()
            raise
        self.written = bool(self.toolbox.writes)  # An earlier run may have been killed mid-episode.

    def _start(self) -> None:
        command, seconds = list(self._server.command), self._server.timeout_seconds
        self.client = Client(Stdio(command, cwd=self._folder, env=self._env, timeout_seconds=seconds))
        try:
            self.client.initialize()
        except BaseException:
            self.client.close()
            raise

    def _listed_tools(self) -> list[dict[str, Any]]:
        offered = {tool["name"]: tool for tool in self.client.list_tools()}
        for name in self._server.tools:
            if name not in offered:
                raise InputError(f"server.tools: the server has no tool '{name}'; {suggest(name, offered)}")
        return [offered[name] for name in dict.fromkeys(self._server.tools)]

    def _require_consent(self) -> None:
        if self.toolbox.writes and not (self._server.allow_writes and self._server.reset):
            raise InputError(
                f"server.tools: the server does not mark {', '.join(sorted(self.toolbox.writes))} as "
                "read-only, and faults will call every listed tool with wrong arguments. Use disposable "
                "data, then set `server.allow_writes: true` and `server.reset` (`restart`, or a command "
                "that restores the state)"
            )

    def reset(self, token_seed: int) -> None:
        if self.written and self._server.reset == "restart":
            self.client.close()
            self._start()
        elif self.written:
            self._run_reset_command()
        self.written = False

    def _run_reset_command(self) -> None:
        command, seconds = list(self._server.reset or ()), self._server.timeout_seconds
        try:
            done = subprocess.run(
                command,
                cwd=self._folder,
                env=self._env,
                timeout=seconds,
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise RunError(f"server.reset: {error}") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip()[-500:]
            raise RunError(f"server.reset: the command exited with status {done.returncode}: {said}")

    def state(self, expect: Expectation) -> State:
        return State(frozenset(), (), _probe(self.client, expect))

    def close(self) -> None:
        self.client.close()
        if self.written and self._server.reset != "restart":
            self._run_reset_command()


def _probe(client: Client, expect: Expectation) -> list[Any]:
    found = []
    for probe in expect.state:
        reply = client.call_tool(probe.tool, probe.arguments)
        found.append(None if reply.is_error else search_or_null(probe.value, value_of(reply)))
    return found
