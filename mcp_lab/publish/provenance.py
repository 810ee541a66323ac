"""What a reader needs to check a build: where it came from, and its episodes. No local path appears in it."""

from __future__ import annotations

import json
import platform
import shlex
import subprocess
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path

import joblib
import pandas as pd

import mcp_lab

_PACKAGES = ("mcp-lab", "numpy", "scipy", "pandas", "matplotlib", "seaborn", "papermill", "jupyter-book")


def describe(source: Path, study: mcp_lab.Study, command: str) -> dict[str, str]:
    return {
        "Study": study.name,
        "Model": "simulated-scripted-policy",
        "Seed": str(study.seed),
        "Trials": f"{study.trials:,} for each task and topology",
        "Command": command,
        "Commit": _commit(source),
        "Built": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "Hardware": f"{platform.system()} on {platform.machine()}, {joblib.cpu_count()} cores",
        "Python": f"{platform.python_implementation()} {platform.python_version()}",
        "Packages": ", ".join(f"{name} {metadata.version(name)}" for name in _PACKAGES),
    }


def command(path: Path | None, study: mcp_lab.Study) -> str:
    file = [] if path is None else [f"./{path.name}"]
    return shlex.join(["mcp-lab", "book", *file, "--seed", str(study.seed), "--trials", str(study.trials)])


def write_episodes(episodes: pd.DataFrame, html: Path) -> None:
    folder = html / "downloads"
    folder.mkdir(parents=True, exist_ok=True)
    episodes.to_parquet(folder / "episodes.parquet", index=False)
    episodes.map(_not_a_formula).to_csv(folder / "episodes.csv", index=False, lineterminator="\n")


def _not_a_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def _commit(source: Path) -> str:
    if not (source / ".git").exists():
        origin = json.loads(metadata.distribution("mcp-lab").read_text("direct_url.json") or "{}")
        return str(origin.get("vcs_info", {}).get("commit_id", "Not recorded: built from a package"))
    describe = ["git", "describe", "--always", "--abbrev=40", "--exclude=*", "--dirty=, with local changes"]
    try:
        return subprocess.run(describe, cwd=source, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return "Not recorded: git could not read the checkout"
