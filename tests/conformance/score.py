"""Score the fixture server on the installed suite. Fails on a surprise, or if the manual's score is stale."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from ruamel.yaml import YAML

HERE = Path(__file__).parent
MANUAL = HERE.parents[1] / "book/manual/server.md"
EXPECTED_FAILURES = HERE / "expected-failures.yml"


def passed(results, scenario):
    """Stricter than the suite's own tick: a warning is no pass, nor is a scenario that checked nothing."""
    (report,) = results.glob(f"server-{scenario}-????-??-??T*/checks.json")
    statuses = {check["status"] for check in json.loads(report.read_text(encoding="utf-8"))}
    return "SUCCESS" in statuses and not statuses & {"FAILURE", "WARNING"}


def problems_with(suite, url, revision):
    required = YAML().load(suite / f"requirements/{revision}.yaml")["server"]
    excused = YAML().load(EXPECTED_FAILURES)["server"]
    with tempfile.TemporaryDirectory() as results:
        command = ["node", suite / "dist/index.js", "server", "--url", url, "--requirements", revision]
        command += ["--expected-failures", EXPECTED_FAILURES, "--output-dir", results]
        run = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600)
        if run.returncode:
            yield f"{run.stdout}{run.stderr}\nThe suite had an unexpected result under {revision}."
            return
        passes = [scenario for scenario in required if passed(Path(results), scenario)]
    print(f"{revision}: {len(passes)} of {len(required)} required scenarios pass.")
    for scenario in required:
        if (scenario in passes) == (scenario in excused):
            yield f"{scenario} had an unexpected result under {revision}."
    row = f"| {revision} | {len(passes)} of {len(required)} |"
    if row not in MANUAL.read_text(encoding="utf-8"):
        yield f"The score in {MANUAL.name} is stale. Its row should start: {row}"


def main(suite):
    command = [sys.executable, HERE / "fixture_server.py"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            greeting = server.stderr.readline()
            if not greeting.startswith("Serving"):
                return greeting + server.stderr.read()
            url = greeting.split()[-1]
            problems = [*problems_with(suite, url, "2025-11-25"), *problems_with(suite, url, "2026-07-28")]
        finally:
            server.terminate()
        print(server.stderr.read(), end="", file=sys.stderr)
    return "\n".join(problems) or 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
