"""Runs `hearth` commands in this process, which spares each the import of the Kubernetes client."""

import io
import json
import shlex
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

from hearth.cli.main import main


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


class Hearth:
    """Adds `-n` to what it is called with."""

    def __init__(self, namespace):
        self.namespace = namespace

    def __call__(self, *arguments):
        return run(*arguments, "-n", self.namespace)

    def ok(self, *arguments):
        result = self(*arguments)
        assert result.code == 0, result.out + result.err
        return result

    def refused(self, *arguments):
        """The complaint."""
        result = self(*arguments)
        assert (result.code, result.out) == (1, ""), result
        return result.err

    def advice(self, name):
        """The commands that `why` suggests."""
        blockers = self("why", name, "-o", "json").json["blockers"]
        return [remedy["command"] for blocker in blockers for remedy in blocker["remedies"]]


def run(*arguments):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with redirect_stdout(out), redirect_stderr(err):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as end:
            code = end.code
    return Result(code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


def paste(cluster, command):
    """Run a suggested `hearth` or `kubectl` command, word for word."""
    program, *arguments = shlex.split(command)
    if program == "kubectl":
        return cluster.kubectl(*arguments)
    result = run(*arguments)
    assert (program, result.code) == ("hearth", 0), result
    return result.out
