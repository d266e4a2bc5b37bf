"""`hearth doctor`: whether a cloud, and a template on it, will work under the operator's rules."""

import logging
from dataclasses import replace
from typing import Annotated

import typer

from hearth.cli.commands.run import guards
from hearth.cli.files import inputs
from hearth.cli.terminal.checkup import checkup_json, checkup_lines
from hearth.cli.terminal.connecting import ContextOption, NamespaceOption, in_cluster
from hearth.cli.terminal.options import (
    CloudOption,
    Format,
    LimitOption,
    OutputOption,
    SecretOption,
    read_limits,
)
from hearth.cli.terminal.output import one_line, print_json, say
from hearth.cloud.login.guard import Guard
from hearth.cloud.login.proxy import NO_PROXY_VARIABLE, PROXY_VARIABLE, Proxy
from hearth.kube.addresses.watching import AddressWatches
from hearth.kube.settings import Settings
from hearth.query.cluster import ClusterAccess
from hearth.query.doctor.findings import Finding
from hearth.query.doctor.installation import FORBID_INSECURE, find_installation
from hearth.query.doctor.report import Checkup, check_up
from hearth.template.data.errors import Problem, TemplateError

_RuleOption = Annotated[
    list[str] | None, typer.Option(metavar="RULE", help="As for `hearth run`. Repeatable.")
]
_RULES = ("--allow-endpoint", "--deny-endpoint", "--allow-in-cluster")


def command(
    secret: SecretOption,
    cloud: CloudOption,
    file: Annotated[str | None, typer.Argument(metavar="[TEMPLATE]", help="A template to try.")] = None,
    template: Annotated[
        str | None, typer.Option("--template", "-t", metavar="FILE", help="The same, as a flag.")
    ] = None,
    environment: inputs.EnvironmentOption = None,
    parameter: inputs.ParameterOption = None,
    parameter_file: inputs.ParameterFileOption = None,
    fetch: inputs.FetchOption = False,
    fetch_seconds: inputs.FetchSecondsOption = inputs.FETCH_SECONDS,
    allow_endpoint: _RuleOption = None,
    deny_endpoint: _RuleOption = None,
    allow_in_cluster: _RuleOption = None,
    proxy: Annotated[
        str | None, typer.Option(metavar="URL", envvar=PROXY_VARIABLE, help="As for `hearth run`.")
    ] = None,
    no_proxy: Annotated[
        list[str] | None, typer.Option(metavar="RULE", envvar=NO_PROXY_VARIABLE, help="As for `hearth run`.")
    ] = None,
    forbid_insecure: Annotated[
        bool, typer.Option("--forbid-insecure-tls", help="As for `hearth run`.")
    ] = False,
    namespace: NamespaceOption = None,
    context: ContextOption = None,
    limit: LimitOption = None,
    output: OutputOption = Format.TEXT,
) -> None:
    """Log in as the operator would, and say what the cloud offers and whether a template fits it.

    It only reads. The exit code is 1 if something will not work.
    """
    if file is not None and template is not None:
        raise typer.BadParameter("Give one template.", param_hint="--template")
    path, limits = template if file is None else file, read_limits(limit)
    if path is None and (environment or parameter or parameter_file):
        raise typer.BadParameter("Environments and parameters need a template.", param_hint="TEMPLATE")
    found, problems = None, []
    try:
        if path is not None:
            seconds = fetch_seconds if fetch else None
            found = inputs.load(path, environment, parameter, parameter_file, limits, seconds)
    except TemplateError as error:
        problems = list(error.problems)

    async def examine(cluster: ClusterAccess) -> Checkup:
        installed = await find_installation(cluster)
        given = zip(_RULES, (allow_endpoint, deny_endpoint, allow_in_cluster), strict=True)
        allow, deny, inside = (rules or installed.values(flag) for flag, rules in given)
        try:
            guard, _ = guards(allow, deny, inside, [], Proxy.parse(proxy) if proxy else None, no_proxy or ())
        except ValueError as error:
            raise typer.BadParameter(
                str(error), param_hint=", ".join((*_RULES, "--proxy or --no-proxy"))
            ) from error
        await _learn_addresses(cluster, guard)
        if forbid_insecure:
            installed.arguments.append(FORBID_INSECURE)
        return await check_up(cluster, secret, cloud, found.bundle if found else None, guard, installed)

    checkup = in_cluster(namespace, context, examine, limits)
    if found and checkup.fit:
        problems = found.explained(checkup.fit.problems)
    checkup.findings += map(_mistake, inputs.located(problems, path or ""))
    if output is Format.JSON:
        print_json(checkup_json(checkup, path))
    else:
        say("\n".join(checkup_lines(checkup, path and one_line(path))))
    raise typer.Exit(0 if checkup.is_fine else 1)


async def _learn_addresses(cluster: ClusterAccess, guard: Guard) -> None:
    """The cluster's own, which are closed to Stacks, as far as this user may list them."""
    logging.disable(logging.WARNING)  # Its warnings would be about the operator's rights.
    try:
        await AddressWatches(cluster.kube, Settings(guard=guard)).read()
    finally:
        logging.disable(logging.NOTSET)


def _mistake(problem: Problem) -> Finding:
    return Finding.of(TemplateError(replace(problem, resource="")), problem.resource)
