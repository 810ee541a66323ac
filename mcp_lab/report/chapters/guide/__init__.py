"""The guide: runs on very many cases, a fit to them, and a form that answers a reader from that fit."""

from mcp_lab.report.chapters.guide.advice import HOPELESS, TIE, advised, errors, priced, tied
from mcp_lab.report.chapters.guide.case import DESIGNS, SHAPES, case_from, study_of
from mcp_lab.report.chapters.guide.fit import Fit
from mcp_lab.report.chapters.guide.page import form, links
from mcp_lab.report.chapters.guide.runs import (
    CASES_IN_A_BATCH,
    TASKS_IN_A_CASE,
    TASKS_IN_A_ROUND,
    means,
    survey,
    unseen,
)
from mcp_lab.report.chapters.guide.stored import Stored, store

__all__ = [
    "CASES_IN_A_BATCH",
    "DESIGNS",
    "HOPELESS",
    "SHAPES",
    "TASKS_IN_A_CASE",
    "TASKS_IN_A_ROUND",
    "TIE",
    "Fit",
    "Stored",
    "advised",
    "case_from",
    "errors",
    "form",
    "links",
    "means",
    "priced",
    "store",
    "study_of",
    "survey",
    "tied",
    "unseen",
]
