"""`hearth api`: Heat's REST API."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from hearth.api.access.call import Options
from hearth.api.server import serve
from hearth.cli.terminal import serving
from hearth.cli.terminal.connecting import ContextOption
from hearth.cli.terminal.options import Format, LimitOption, read_limits
from hearth.cloud.errors import CloudError
from hearth.kube import logs
from hearth.kube.client.config import Connection
from hearth.query.errors import UserError


def command(
    *,
    listen: Annotated[str, serving.place_option("Serve the API here. Without a host, on loopback.")],
    service_credentials: Annotated[Path, serving.SERVICE_CREDENTIALS],
    create_namespaces: Annotated[
        bool, typer.Option("--create-namespaces", help="Make a namespace for a project that has none.")
    ] = False,
    metrics_listen: Annotated[
        str | None, serving.place_option("Serve /metrics, /healthz and /readyz here, and not beside the API.")
    ] = None,
    keep_deleted: Annotated[
        float, serving.time_option("How long a deleted stack and its events can be read.")
    ] = "168h",  # type: ignore[assignment]
    token_cache: Annotated[
        float, serving.time_option("How long Keystone's word on a token is relied on.")
    ] = "30s",  # type: ignore[assignment]
    rate: Annotated[
        int, typer.Option(min=1, help="Requests a second, for one project. A change counts as 10.")
    ] = Options.rate,
    max_stacks: Annotated[int, typer.Option(min=1, help="Stacks in one project.")] = Options.max_stacks,
    limit: LimitOption = None,
    context: ContextOption = None,
    log_level: serving.LevelOption = serving.Level.INFO,
    log_format: serving.FormatOption = Format.TEXT,
) -> None:
    """Serve Heat's API, for its clients. Each stack becomes a Stack, which an operator with the same
    --service-credentials runs. Any number of replicas can serve at once."""
    options = Options(
        serving.read_address(listen, "--listen"),
        serving.read_service_credentials(service_credentials),
        serving.read_address(metrics_listen, "--metrics-listen") if metrics_listen else None,
        create_namespaces,
        keep_deleted,
        token_cache,
        rate,
        max_stacks,
        read_limits(limit),
    )
    logs.configure(log_level, as_json=log_format is Format.JSON)
    try:
        serving.until_stopped(partial(serve, Connection(context), options))
    except CloudError as error:
        raise UserError(f"--service-credentials: {error}") from None
