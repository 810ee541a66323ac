"""Running a study: every topology on every task in every trial."""

import pandas as pd

from mcp_lab.experiment.instrument import Instrument, Row
from mcp_lab.experiment.loading import load_study
from mcp_lab.experiment.study import Study


def run(study: Study | None = None) -> pd.DataFrame:
    """One row per episode, in the order task, trial, topology. Without a study, the reference study."""
    study = study or load_study()
    with Instrument(study) as instrument:
        for task in instrument.tasks:
            instrument.plan(task)
        rows = [row for task in instrument.tasks for row in instrument.rows(task, range(study.trials))]
    return pd.DataFrame(rows, columns=Row._fields)
