"""`mcp-lab calibrate`"""

import json
import shlex
import sys
from argparse import Namespace
from pathlib import Path

from tqdm import tqdm

from mcp_lab.calibration.calibrating import count_files
from mcp_lab.calibration.report import Report
from mcp_lab.calibration.simulating import UNSEEN_FAULTS_OFF, simulated_measures
from mcp_lab.calibration.writing import check_target, study_data, write_study
from mcp_lab.errors import InputError
from mcp_lab.experiment.loading import load_study, vary


def main(arguments: Namespace) -> None:
    skipped = 0

    def warn(problem: str) -> None:
        nonlocal skipped
        skipped += 1
        tqdm.write(f"mcp-lab: skipped {problem}", file=sys.stderr)

    if arguments.out:
        check_target(arguments.out)
    counts = count_files(arguments.traces, warn, arguments.error_pattern)
    if not counts.totals["episodes"]:
        raise InputError(
            "no episode found; calibrate reads OpenAI and Anthropic messages, "
            "tau-bench and tau2-bench results, and what `replay --json` prints"
        )
    if not counts.totals["tool_calls"]:
        print("mcp-lab: these episodes hold no tool call in a known format", file=sys.stderr)
    report = Report(counts, skipped)
    if arguments.out:
        write_study(arguments.out, study_data(report.parameters))
    print(json.dumps(report.data(), indent=2) if arguments.json else report.text(), flush=True)
    if arguments.out:
        print(_check(arguments.out, report), file=sys.stderr if arguments.json else sys.stdout)


def _check(path: Path, report: Report) -> str:
    """Simulate the written study, and set its errors beside those of the traces."""
    study, command = load_study(path), f"mcp-lab run {shlex.quote(str(path))}"
    if not any(each.estimate for each in report.parameters.values()):
        return f"\nWrote {path}, but nothing could be measured: every parameter in it is assumed."
    real = report.measures.get("tool_error_rate")
    written, alone = (
        simulated_measures(each)["tool_error_rate"].value for each in (study, vary(study, UNSEEN_FAULTS_OFF))
    )
    switches = " ".join(f"--set {key}=0" for key in UNSEEN_FAULTS_OFF)
    return (
        f"\nWrote {path}. In the traces, {real.value if real else 0:.1%} of results are errors.\n"
        f"Its simulated single agent gets {written:.1%}, with the faults that logs cannot measure:\n"
        f"  {command}\n"
        f"Without them it gets {alone:.1%}:\n"
        f"  {command} {switches}"
    )
