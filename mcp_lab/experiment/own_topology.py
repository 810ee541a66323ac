"""Loading a topology that the user wrote, and reporting its mistakes as theirs."""

import runpy
import traceback
from pathlib import Path

from mcp_lab.agent.episode import Ending, Episode
from mcp_lab.errors import InputError, RunError
from mcp_lab.experiment.study import OwnTopology
from mcp_lab.parameters import suggest
from mcp_lab.topologies import Design, Topology

_PACKAGE = Path(__file__).parents[1]


def load_topology(name: str, entry: Design | OwnTopology, folder: Path) -> Topology:
    if isinstance(entry, Design):
        return entry
    function = entry.function if callable(entry.function) else _from_file(name, entry.function, folder)

    def guarded(episode: Episode) -> Ending:
        try:
            return function(episode)
        except (InputError, RunError):
            raise
        except Exception as error:
            raise InputError(f"topology '{name}' raised {_describe(error)}") from error

    return guarded


def _from_file(name: str, address: str, folder: Path) -> Topology:
    key = f"topologies.{name}.function"
    file, _, function = address.rpartition(":")
    if not file:
        raise InputError(f"{key}: expected `file.py:function_name`, not {address!r}")
    if not (folder / file).is_file():
        raise InputError(f"{key}: there is no file {folder / file}")
    try:
        defined = runpy.run_path(str(folder / file))
    except Exception as error:
        raise InputError(f"{key}: {file} raised {_describe(error)}") from error
    functions: dict[str, Topology] = {found: value for found, value in defined.items() if callable(value)}
    if function not in functions:
        raise InputError(f"{key}: {file} has no function '{function}'; {suggest(function, functions)}")
    return functions[function]


def _describe(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [f for f in frames if _PACKAGE not in Path(f.filename).parents and "runpy" not in f.filename]
    where = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{where}"
