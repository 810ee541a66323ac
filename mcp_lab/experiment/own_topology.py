"""Loading a topology that the user wrote, and reporting its mistakes as theirs."""

import runpy
import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path

from mcp_lab.agent.episode import Ending, Episode
from mcp_lab.errors import RunError, StudyError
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
            with redirect_stdout(sys.stderr):  # A print for debugging is not a result.
                ending = function(episode)
        except RunError:
            raise
        except (Exception, SystemExit) as error:
            raise StudyError(f"topologies.{name}: it raised {_describe(error)}") from error
        if not isinstance(ending, Ending):
            raise StudyError(f"topologies.{name}: it must end with `return episode.finish(context, stop)`")
        if not isinstance(ending.stop, str | None):
            raise StudyError(
                f"topologies.{name}: `stop` is None or a reason in words, not {ending.stop!r:.80}"
            )
        return ending

    return guarded


def _from_file(name: str, address: str, folder: Path) -> Topology:
    key = f"topologies.{name}.function"
    file, _, function = address.rpartition(":")
    path = folder / file
    if not path.is_file():
        nearby = sorted(each.name for each in path.parent.glob("*.py"))
        raise StudyError(f"{key}: there is no file {path}; {suggest(path.name, nearby)}")
    sys.path.insert(0, str(path.parent))  # As for a script, so that it can import its neighbours.
    try:
        with redirect_stdout(sys.stderr):
            defined = runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        raise StudyError(f"{key}: {file} raised {_describe(error)}") from error
    finally:
        sys.path.remove(str(path.parent))
    functions: dict[str, Topology] = {found: value for found, value in defined.items() if callable(value)}
    if function not in functions:
        raise StudyError(f"{key}: {file} has no function '{function}'; {suggest(function, functions)}")
    return functions[function]


def _describe(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [f for f in frames if _PACKAGE not in Path(f.filename).parents and "runpy" not in f.filename]
    where = f" ({Path(theirs[-1].filename).name}, line {theirs[-1].lineno})" if theirs else ""
    return f"{type(error).__name__}: {error}{where}"
