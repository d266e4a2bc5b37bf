import json
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

import pytest

from hearth.cli.main import main


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def hearth(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as raised:
            main(arguments)
        return Run(raised.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def write(tmp_path):
    """Writes files into that folder. Text is dedented, and a leading HOT becomes the version line."""

    def write_files(files):
        for name, content in files.items():
            if isinstance(content, str):
                content = dedent(content).lstrip("\n")
                if content.startswith("HOT\n"):
                    content = f"heat_template_version: 2021-04-16{content[3:]}"
                content = content.encode()
            path = Path(tmp_path, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

    return write_files
