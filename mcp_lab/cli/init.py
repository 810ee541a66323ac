"""`mcp-lab init`"""

import os
import shlex
from argparse import Namespace
from importlib.resources import files

from mcp_lab.errors import InputError


def main(arguments: Namespace) -> None:
    path = arguments.folder / "study.yaml"
    if os.path.lexists(path):
        raise InputError(f"{path} exists already; choose another folder, or move it away")
    if os.path.isfile(path.parent):
        raise InputError(f"{path.parent} is a file; name a folder, and study.yaml is written inside it")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(files("mcp_lab").joinpath("experiment/starter.yaml").read_bytes())
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    print(f"Wrote {path}. Run it with:\n  mcp-lab run {shlex.quote(str(path))}")
