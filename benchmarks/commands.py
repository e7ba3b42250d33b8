"""Whole commands, start-up included."""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.case import Case

ROOT = Path(__file__).parents[1]
FIRST_RELEASE = "15ad2ff"


def command(*words):
    subprocess.run([sys.executable, "-m", "verify", *words], check=True, stdout=subprocess.DEVNULL)


def refuted(source, out):
    """Run `all` from the code in this folder, and return the statements that it refutes."""
    environment = os.environ | {"PYTHONPATH": str(source)}
    words = sys.executable, "-m", "verify", "all", "--json", "--out", out
    done = subprocess.run(words, check=True, stdout=subprocess.PIPE, cwd=source, env=environment)
    return {claim["id"] for claim in json.loads(done.stdout)["claims"] if claim["as_printed"]["witness"]}


def first_release(folder):
    """Return the first release as a peer, unless this copy lacks its history."""
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=ROOT, capture_output=True, check=False)
    if archive.returncode:
        return {}
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    return {"the first release, which proves no inequality": partial(refuted, folder, Path(folder, "out"))}


def cases():
    yield Case("`--help`", partial(command, "--help"), seconds=0.5)
    yield Case("`list`", partial(command, "list"), seconds=0.5)
    with tempfile.TemporaryDirectory() as out:
        yield Case("`claim theorem-4.7`", partial(command, "claim", "theorem-4.7", "--out", out), warm=False)
        with tempfile.TemporaryDirectory() as earlier:
            peers = first_release(earlier)
            target = {"speed_up": 2} if peers else {"seconds": 60}
            yield Case("`all`, proofs included", partial(refuted, ROOT, out), peers, set.__eq__, **target)
