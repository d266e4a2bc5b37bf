"""`hearth run`: the operator."""

import dataclasses
import inspect
import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from hearth.cli.commands.crds import manifests
from hearth.cli.terminal import serving
from hearth.cli.terminal.options import Format
from hearth.cloud.login.cluster import Cluster
from hearth.cloud.login.guard import Closure, Guard
from hearth.cloud.login.proxy import NO_PROXY_VARIABLE, PROXY_VARIABLE, Proxy
from hearth.kube import logs
from hearth.kube.addresses.places import dns_domains
from hearth.kube.client.config import Connection
from hearth.kube.leadership.leases import ADDRESS
from hearth.kube.process.controller import operate
from hearth.kube.settings import Settings
from hearth.template.data.limits import Limits

_ENDPOINTS = "a host, a *.domain, an address or a CIDR. Repeatable."
# Its shards have a suffix. In any other namespace a tenant could make a Service of this name.
_FLUX = "source-controller*.flux-system"


def _proxy(text: str) -> Proxy:
    try:
        return Proxy.parse(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from error


def _rule(meaning: str) -> Any:
    return typer.Option(metavar="RULE", help=meaning)


def _check_name(name: str, flag: str) -> None:
    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", name):
        rule = "up to 63 lower-case letters, digits and inner hyphens"
        raise typer.BadParameter(f"{name!r} is not a name of {rule}", param_hint=flag)


def guards(
    allow: list[str],
    deny: list[str],
    in_cluster: list[str],
    artifacts: list[str],
    proxy: Proxy | None = None,
    no_proxy: Iterable[str] = (),
) -> tuple[Guard, Guard]:
    """For clouds and for Flux's artifacts, which never take the proxy. Raises `ValueError`."""
    cluster = Cluster(dns_domains())
    advice = "For {} that runs in the cluster, an administrator adds its host to the chart's value {}"
    for_clouds = advice.format("an OpenStack", "endpoints.allowInCluster (--allow-in-cluster)")
    for_flux = advice.format("a Flux", "endpoints.artifacts (--artifact-endpoint)")
    closure = Closure(cluster, in_cluster, for_clouds)
    clouds = Guard(allow and allow + in_cluster, deny, closure=closure, proxy=proxy, no_proxy=no_proxy)
    if artifacts:
        return clouds, Guard(artifacts, (), "--artifact-endpoint", Closure(cluster, artifacts, for_flux))
    flux = [_FLUX + zone for zone in ("", ".svc", *(f".svc.{domain}" for domain in cluster.domains))]
    return clouds, Guard(allow, deny, closure=Closure(cluster, flux, for_flux))


def command(
    *,
    listen: Annotated[
        str | None, serving.place_option("Serve /metrics, /healthz and /readyz. Without a host, on loopback.")
    ] = None,
    signal_listen: Annotated[
        str | None, serving.place_option("Take signals from servers. Without a host, on loopback.")
    ] = None,
    signal_url: Annotated[
        str | None, typer.Option(metavar="URL", help="Where servers reach --signal-listen.")
    ] = None,
    signal_advertise: Annotated[
        str | None, serving.place_option("Where other replicas reach --signal-listen, if not there.")
    ] = None,
    shard: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="Take the Stacks with this shard label, not those without one."),
    ] = None,
    lease_name: Annotated[
        str, typer.Option(metavar="NAME", help="Replicas with one Lease take turns. A shard adds -KEY.")
    ] = "hearth",
    lease_duration: Annotated[
        float, serving.time_option("How long a standby waits for an active replica that has fallen silent.")
    ] = "15s",  # type: ignore[assignment]
    namespace: Annotated[
        list[str] | None,
        typer.Option("--namespace", "-n", help="Watch only this namespace. Repeatable. The default is all."),
    ] = None,
    context: Annotated[str | None, typer.Option(help="The kubeconfig context to use.")] = None,
    install_crds: Annotated[
        bool, typer.Option("--install-crds", help="Install the CRDs at the start, or upgrade them.")
    ] = False,
    settle_time: Annotated[
        float,
        serving.time_option(
            "How long a create call with an unknown outcome may still take effect.", serving.read_duration
        ),
    ] = "60s",  # type: ignore[assignment]
    resync: Annotated[
        float, serving.time_option("The longest that a Stack goes without being read afresh.")
    ] = "10m",  # type: ignore[assignment]
    watch_timeout: Annotated[
        float,
        serving.time_option(
            "How often watches connect anew. /healthz fails after five times this without one."
        ),
    ] = "60s",  # type: ignore[assignment]
    allow_endpoint: Annotated[list[str] | None, _rule(f"Reach only clouds at {_ENDPOINTS}")] = None,
    deny_endpoint: Annotated[list[str] | None, _rule(f"Never reach a cloud at {_ENDPOINTS}")] = None,
    allow_in_cluster: Annotated[
        list[str] | None, _rule(f"The cluster is closed to Stacks. Reach a cloud in it at {_ENDPOINTS}")
    ] = None,
    artifact_endpoint: Annotated[
        list[str] | None,
        _rule(
            f"Take Flux's artifacts only from {_ENDPOINTS} Without it, the rules for clouds apply, "
            "and source-controller in flux-system is open."
        ),
    ] = None,
    proxy: Annotated[
        Proxy | None,
        typer.Option(
            parser=_proxy,
            metavar="URL",
            envvar=PROXY_VARIABLE,
            help="Reach clouds through this HTTP proxy. The rules for their addresses still apply.",
        ),
    ] = None,
    no_proxy: Annotated[
        list[str] | None,
        typer.Option(metavar="RULE", envvar=NO_PROXY_VARIABLE, help=f"Skip the proxy for {_ENDPOINTS}"),
    ] = None,
    forbid_insecure_tls: Annotated[
        bool,
        typer.Option("--forbid-insecure-tls", help="Refuse a clouds.yaml that turns certificate checks off."),
    ] = False,
    service_credentials: Annotated[Path | None, serving.SERVICE_CREDENTIALS] = None,
    log_level: serving.LevelOption = serving.Level.INFO,
    log_format: serving.FormatOption = Format.TEXT,
    **limits: int,
) -> None:
    """Run the operator. It uses KUBECONFIG if that is set, else its pod's service account, else
    ~/.kube/config. Of several replicas one is active, and SIGTERM makes it hand over at once."""
    for name in namespace or ():
        _check_name(name, "--namespace")
    _check_name(lease_name, "--lease-name")
    if shard is not None:
        _check_name(shard, "--shard")
    if not 2 <= lease_duration <= 3600:
        raise typer.BadParameter("it must be from 2s to 1h", param_hint="--lease-duration")
    if signal_advertise is not None:
        flag = "--signal-advertise"
        if not ADDRESS.fullmatch(signal_advertise) or not serving.read_address(signal_advertise, flag)[1]:
            raise typer.BadParameter(f"{signal_advertise!r} is not HOST:PORT", param_hint=flag)
        if not signal_listen:
            raise typer.BadParameter("it needs --signal-listen", param_hint=flag)
    if bool(signal_listen) != bool(signal_url):
        raise typer.BadParameter("each needs the other", param_hint="--signal-listen and --signal-url")
    # Boot scripts put it on a command line unquoted.
    if signal_url and not re.fullmatch(r"https?://[\w.:\[\]-]+(/[\w./~-]*)?", signal_url):
        raise typer.BadParameter("it must be a plain http or https URL", param_hint="--signal-url")
    try:
        guard, artifact_guard = guards(
            allow_endpoint or [],
            deny_endpoint or [],
            allow_in_cluster or [],
            artifact_endpoint or [],
            proxy,
            no_proxy or [],
        )
    except ValueError as error:
        flags = "--allow-endpoint, --deny-endpoint, --allow-in-cluster, --artifact-endpoint or --no-proxy"
        raise typer.BadParameter(str(error), param_hint=flags) from error
    settings = Settings(
        listen=serving.read_address(listen, "--listen") if listen else None,
        signal_listen=serving.read_address(signal_listen, "--signal-listen") if signal_listen else None,
        signal_url=signal_url or "",
        signal_advertise=signal_advertise or "",
        shard=shard or "",
        lease_name=lease_name,
        lease_duration=round(lease_duration),
        namespaces=sorted(set(namespace or ())),
        settle_time=settle_time,
        resync=resync,
        watch_timeout=round(watch_timeout),
        guard=guard,
        forbid_insecure_tls=forbid_insecure_tls,
        artifact_guard=artifact_guard,
        limits=Limits(**limits),
        service_credentials=serving.read_service_credentials(service_credentials)
        if service_credentials
        else None,
    )
    logs.configure(log_level, as_json=log_format is Format.JSON)
    serving.until_stopped(
        partial(operate, Connection(context), settings, crds=manifests() if install_crds else "")
    )


def _add_limit_flags() -> None:
    """One flag for each field of `Limits`, so that a new limit cannot be left without one."""
    signature = inspect.signature(command)
    *parameters, _ = signature.parameters.values()
    for limit in dataclasses.fields(Limits):
        kind = Annotated[int, typer.Option(min=1, help=limit.metadata["help"])]
        keyword = inspect.Parameter.KEYWORD_ONLY
        parameters.append(inspect.Parameter(limit.name, keyword, default=limit.default, annotation=kind))
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]


_add_limit_flags()
