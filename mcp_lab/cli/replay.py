"""`mcp-lab replay`"""

import json
from argparse import Namespace

from mcp_lab.analysis.traces import narrate
from mcp_lab.cli.studies import study_from
from mcp_lab.experiment.replaying import replay


def main(arguments: Namespace) -> None:
    study = study_from(arguments)
    episode = replay(study, arguments.topology, arguments.task, arguments.trial)
    print(json.dumps(episode, indent=2) if arguments.json else narrate(episode, study))
