"""List the built-in claims and experiments."""

import argparse
import itertools

from reports.terminal import text_table
from verify.claims import catalogue
from verify.experiments import EXPERIMENTS

HEADINGS = {
    "thesis": "Statements of the thesis",
    "remarks": "Remarks in its prose",
    "sharper": "Sharper statements",
    "published": "Published results",
    "notes": "Statements of the lecture notes",
}


def add_arguments(_: argparse.ArgumentParser) -> None:
    """It has none."""


def run(_: argparse.Namespace) -> int:
    groups = itertools.groupby(catalogue.entries(), lambda entry: entry.group)
    tables = {f"{HEADINGS[group]} (claim ID)": [(one.id, one.title) for one in entries] for group, entries in groups}
    tables["Experiments (experiment NAME)"] = [(one.name, one.title) for one in EXPERIMENTS.values()]
    for heading, rows in tables.items():
        print(heading, text_table([("", *row) for row in rows]), sep="\n")
    return 0
