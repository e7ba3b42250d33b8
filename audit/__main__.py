"""Run the long studies one after another, or those that are named: python -m audit [STUDY ...]."""

import subprocess
import sys

STUDIES = ("planted_errors", "proofs", "coverage", "digits", "trainers", "recipes", "cluster", "faults", "install")


def main(studies):
    failed = []
    for study in studies:
        print(f"\n== {study} ==", flush=True)
        if subprocess.run([sys.executable, "-m", f"audit.{study}"], check=False).returncode:
            failed.append(study)
    print(f"\n{len(studies) - len(failed)} passed, {len(failed)} failed", *failed)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or STUDIES))
