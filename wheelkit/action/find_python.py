"""A script that offers the Python running it to action.yml, or fails if that one will not do.

The job's own Python comes first, since `build` and `--run` work with wheelkit's interpreter.
"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

OLDEST = (3, 10)

if __name__ == "__main__":
    # Debian's python3 cannot put pip in a new environment without the package python3-venv.
    if sys.version_info < OLDEST or not find_spec("ensurepip"):
        sys.exit(1)
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as outputs:
        print("python=" + sys.executable, file=outputs)
