"""What the two servers share: `hearth run` and `hearth api`."""

import asyncio
import gc
import os
import re
import signal
import threading
from collections.abc import Awaitable, Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from hearth.cli.terminal.options import Format
from hearth.cloud.errors import CloudError
from hearth.cloud.login.credentials import Credentials
from hearth.kube import names
from hearth.kube.objects.stack import seconds
from hearth.kube.process import heap
from hearth.kube.stacks.clouds import FILE_KEYS, files_of
from hearth.query.errors import UserError
from hearth.resources.catalog import all_types

_TIME_FOR_THREADS_TO_END = 2.0


class Level(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


LevelOption = Annotated[Level, typer.Option(help="The least level to log.")]
FormatOption = Annotated[Format, typer.Option(help="Log as text, or one JSON object a line.")]
SERVICE_CREDENTIALS = typer.Option(
    metavar="FILE",
    help="A clouds.yaml whose cloud openstack is Hearth's own Keystone user. Stacks act through its trusts.",
)


def read_duration(text: str) -> float:
    try:
        return float(text) if re.fullmatch(r"\d+(\.\d+)?", text) else seconds(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from error


def _interval(text: str) -> float:
    if (length := read_duration(text)) < 1:
        raise typer.BadParameter("it must be 1s or more")
    return length


def time_option(meaning: str, parser: Any = _interval) -> Any:
    return typer.Option(parser=parser, metavar="DURATION", help=meaning)


def place_option(meaning: str) -> Any:
    return typer.Option(metavar="HOST:PORT", help=meaning)


def read_address(text: str, flag: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    if not port.isdecimal() or int(port) > 65535:
        raise typer.BadParameter(f"{text!r} is not HOST:PORT", param_hint=flag)
    return host.strip("[]") or "127.0.0.1", int(port)


def read_service_credentials(file: Path) -> Credentials:
    """As in a Stack's Secret, secure.yaml, cacert, tls.crt and tls.key may lie beside it."""
    try:
        beside = {path.name: path.read_bytes() for path in map(file.with_name, FILE_KEYS) if path.is_file()}
        return Credentials.parse(
            cloud_name="openstack", **files_of(beside | {names.CLOUDS_KEY: file.read_bytes()})
        )
    except OSError as error:
        raise UserError(f"--service-credentials: Cannot read {error.filename}. {error.strerror}.") from None
    except CloudError as error:
        raise UserError(f"--service-credentials: {error.detail}") from None


def until_stopped(serve: Callable[[asyncio.Event], Awaitable[None]]) -> None:
    """`serve` is given an event that SIGTERM and SIGINT set."""
    heap.share_arenas()
    asyncio.run(_run(serve))


async def _run(serve: Callable[[asyncio.Event], Awaitable[None]]) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)
    all_types()  # importing them would block the loop later
    # The imports never become garbage, and going through them would pause the loop for nothing.
    gc.freeze()
    # What outlives one collection mostly lasts until its Stack's work ends, and then goes without one.
    gc.set_threshold(50_000, 40)
    await serve(stop)
    # Python waits at exit for each thread, and one may sit in a call to a cloud that hangs.
    last_resort = threading.Timer(_TIME_FOR_THREADS_TO_END, os._exit, [0])
    last_resort.daemon = True
    last_resort.start()
