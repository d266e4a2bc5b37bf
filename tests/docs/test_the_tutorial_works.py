"""The tutorial's commands run word for word on what `hearth demo --keep` leaves running."""

import os
import re
import signal
import subprocess
import sys

import pytest

from tests.support.manual import DOCS, Reader, shows
from tests.support.waiting import eventually

TUTORIAL = DOCS / "tutorial.md"


@pytest.fixture
def demo(tmp_path):
    """What the demo has printed by the time that it waits for Ctrl-C."""
    log = tmp_path / "demo.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "hearth", "demo", "--keep"],
            stdout=output,
            stderr=output,
            # A test run in the background inherits a SIGINT that is ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    try:
        eventually(lambda: process.poll() is not None or "operator's log is" in log.read_text(), 240)
        assert process.poll() is None, log.read_text()
        yield log.read_text()
        process.send_signal(signal.SIGINT)
        process.wait(60)
    finally:
        process.kill()


@pytest.mark.slow
def test_the_tutorial_works(demo, tmp_path):
    quoted = re.search(r"(?ms)^Everything stays up.*?(?=^```)", TUTORIAL.read_text())[0]
    assert [line for line in quoted.splitlines() if not shows(demo, line)] == []

    # The reader's second terminal has only the system's programs, and the lines that the demo printed.
    home = tmp_path / "home"
    home.mkdir()
    reader = Reader(home, {"PATH": os.defpath, "HOME": str(home), "LANG": "C.UTF-8"})
    reader.run("\n".join(re.findall(r"(?m)^  export .*", demo)))
    reader.follow(TUTORIAL)
