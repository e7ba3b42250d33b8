"""List the built-in claims and experiments."""

import argparse
import itertools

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
    for group, entries in itertools.groupby(catalogue.entries(), lambda entry: entry.group):
        print(f"{HEADINGS[group]} (claim ID)")
        for entry in entries:
            print(f"  {entry.id:<26}{entry.title}")
    print("Experiments (experiment NAME)")
    for experiment in EXPERIMENTS.values():
        print(f"  {experiment.name:<26}{experiment.title}")
    return 0
