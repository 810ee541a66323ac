"""The study that a command line describes."""

from argparse import Namespace

from mcp_lab.errors import InputError
from mcp_lab.experiment.loading import load_study, vary
from mcp_lab.experiment.study import Study
from mcp_lab.files import parse_yaml


def study_from(arguments: Namespace) -> Study:
    given = vars(arguments)
    settings = {}
    for assignment in given.get("set", ()):
        key, equals, value = assignment.partition("=")
        if not (equals and key.strip() and value.strip()):
            raise InputError(f"--set takes KEY=VALUE, such as faults.loop=0.1, not {assignment!r}")
        settings[key.strip()] = parse_yaml(value, f"--set {key}")
    study = load_study(arguments.study, seed=given.get("seed"), trials=given.get("trials"))
    return vary(study, settings) if settings else study
