"""Release 0.1.0's own code, which is the only one that writes format 1."""

import os
import subprocess
from pathlib import Path

COMMIT = "3cb6b73"


def unpack(folder):
    """Returns the environment in which Python imports that `hearth`. Fails in a clone without the commit."""
    command = ["git", "-C", Path(__file__).parents[4], "archive", COMMIT]
    archive = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return {"PYTHONPATH": os.fspath(Path(folder, "operator"))}
