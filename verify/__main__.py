"""Run the command line as `python -m verify`."""

import sys
from pathlib import Path

from .cli.main import main

if __name__ == "__main__":
    # `python -m` searches the working folder first, where a user's own `reports` or `numeric` would hide ours.
    if sys.path[0] == str(Path.cwd()):
        sys.path[0] = str(Path(__file__).parents[1])
    sys.exit(main())
