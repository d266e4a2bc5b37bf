"""An elastic load balancer is a group of Octavia's objects. Heat boots a server with HAProxy instead."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256
from typing import Any

from hearth.resources.api import Attribute, Fault, Json, Props, integer, list_of, mapping, string
from hearth.resources.aws.backends import POOLS, Location, backends
from hearth.resources.aws.common import lacking
from hearth.resources.core.base import Listing
from hearth.resources.core.container import Container, Expansion, Inside, Site
from hearth.resources.core.schema import known
from hearth.resources.heat.groups import undecided
from hearth.resources.octavia.health_monitor import HealthMonitor
from hearth.template.data.values import UNKNOWN, Unknown, Value, is_known
from hearth.template.evaluation.members import Member

_TARGET = r"TCP:\d{1,5}|HTTPS?:\d{1,5}/\S*"
_CHECK = {
    "Target": string("What is tried, such as `TCP:22` or `HTTP:80/health`.", required=True, pattern=_TARGET),
    "Interval": integer("Seconds between checks.", required=True),
    "Timeout": integer("Seconds to wait for an answer.", required=True),
    "HealthyThreshold": integer("How many checks in a row must pass, up to 10.", required=True),
    "UnhealthyThreshold": integer("How many in a row must fail, up to 10.", required=True),
}
_LISTENER = {
    "LoadBalancerPort": integer("The port that clients use.", required=True),
    "InstancePort": integer("The servers' port.", required=True),
    "Protocol": string("What both speak.", required=True, allowed=("TCP", "HTTP")),
    "SSLCertificateId": string("A certificate.", unsupported="use an OS::Octavia::Listener"),
    "PolicyNames": lacking(list_of, "Its policies."),
}
_STICKY = string("Keeps each client with one server.", unsupported="use an OS::Octavia::Pool")
_EMPTY = (
    "CanonicalHostedZoneName",
    "CanonicalHostedZoneNameID",
    "SourceSecurityGroup.GroupName",
    "SourceSecurityGroup.OwnerAlias",
)


class Monitor(HealthMonitor):
    name = "Hearth::AWS::Monitor"
    summary = "A health monitor with both of its thresholds."
    properties = {
        **HealthMonitor.properties,
        "max_retries_down": integer(
            "How many checks in a row must fail.", minimum=1, maximum=10, update=True
        ),
    }

    async def traces(self, listing: Listing) -> Iterable[tuple[Json, Props]]:
        return ()


class LoadBalancer(Container):
    name = "AWS::ElasticLoadBalancing::LoadBalancer"
    summary = "An OS::Octavia::LoadBalancer with a listener and a pool for each port."
    not_from_heat = (
        "Heat runs this load balancer on a server with HAProxy, and Hearth runs it on Octavia. "
        "Take it out of the template under Heat, and put it back in the Stack."
    )
    properties = {
        "Listeners": list_of("Its ports.", mapping(fields=_LISTENER), required=True),
        "Instances": list_of("The servers, beside those of the groups that name it.", string(), update=True),
        "HealthCheck": mapping("How it tells which servers answer.", _CHECK),
        "Subnets": list_of("The one subnet of its address. By default the project's only one.", maximum=1),
        "AvailabilityZones": list_of("Its servers' zones. Octavia reaches all of them.", required=True),
        "SecurityGroups": list_of(
            "Its security groups.", update=True, unsupported="Octavia opens just the listeners' ports itself"
        ),
        "AppCookieStickinessPolicy": _STICKY,
        "LBCookieStickinessPolicy": _STICKY,
    }
    attributes = {
        "DNSName": Attribute("Its address."),
        **dict.fromkeys(_EMPTY, Attribute("Empty, as in Heat.")),
        POOLS: Attribute("Its pools, for the groups that name it.", hidden=True),
    }

    def check(self, props: Props) -> Iterable[Fault]:
        check = known(props, "HealthCheck")
        if check and is_known(check) and check["Interval"] < check["Timeout"]:
            yield Fault("In HealthCheck, Timeout cannot exceed Interval.", ("HealthCheck", "Timeout"))
        ports = (
            [each["LoadBalancerPort"] for each in props["Listeners"]] if is_known(props["Listeners"]) else []
        )
        if len(set(ports)) < len(ports):
            yield Fault("No two Listeners can have one LoadBalancerPort.", ("Listeners",))

    def expand(self, site: Site) -> Expansion:
        props = site.props
        is_open = any(isinstance(props.get(name), Unknown) for name in ("Instances", "Subnets"))
        if is_open or not is_known([props["Listeners"], props.get("HealthCheck")]):
            return undecided(site)
        site.reserve(len(props["Listeners"]) * (len(props.get("Instances", ())) + 2))
        scope = site.scope.group(site.name, _members(site), site.identity)
        return Expansion(scope, {"name": site.name}, tentative=not is_known(props.get("Instances")))

    def has_attribute(self, expansion: Expansion, name: str) -> bool:
        return name in self.attributes

    def read_attribute(self, inside: Inside, name: str, path: Sequence[Any]) -> Value:
        if name == POOLS:
            return Value(_pools(inside.props, lambda pool: inside.resolver.reference(pool).data))
        return inside.resolver.attribute("balancer", "vip_address", path) if name == "DNSName" else Value("")

    def read_reference(self, inside: Inside) -> Value:
        return Value(inside.expansion.data.get("name", UNKNOWN))


def _members(site: Site) -> Iterator[tuple[str, Member]]:
    props, secret = site.props, {name for name, value in site.given.items() if value.secret}

    def member(type_name: str, source: str, **values: Any) -> Member:
        return Member(type_name, {key: Value(value, source in secret) for key, value in values.items()})

    if not (subnets := props.get("Subnets")):
        yield "place", Member(Location.name, {})
    subnet = subnets[0] if subnets else {"get_attr": ["place", "subnet"]}
    yield "balancer", member("OS::Octavia::LoadBalancer", "Subnets", vip_subnet=subnet)
    for index, each in enumerate(props["Listeners"]):
        listener, pool, protocol = f"listener-{index}", f"pool-{index}", each["Protocol"]
        front = {"loadbalancer": _ref("balancer"), "protocol_port": each["LoadBalancerPort"]}
        yield listener, member("OS::Octavia::Listener", "Listeners", protocol=protocol, **front)
        back = {"listener": _ref(listener), "lb_algorithm": "ROUND_ROBIN"}
        yield pool, member("OS::Octavia::Pool", "", protocol=protocol, **back)
        if check := props.get("HealthCheck"):
            yield f"monitor-{index}", member(Monitor.name, "HealthCheck", pool=_ref(pool), **_monitor(check))
    # Named by the server and not by its place, so that it goes on serving when the list changes.
    for server in dict.fromkeys(each for each in props.get("Instances", ()) if isinstance(each, str)):
        name = f"server-{sha256(server.encode()).hexdigest()[:12]}"
        yield from backends(name, Value(server, "Instances" in secret), _pools(props, _ref))


def _ref(name: str) -> Json:
    return {"get_resource": name}


def _target(check: Props) -> tuple[str, int, str]:
    kind, _, rest = check["Target"].partition(":")
    port, slash, path = rest.partition("/")
    return kind, int(port), slash + path


def _monitor(check: Props) -> Props:
    kind, _, path = _target(check)
    return {
        "type": kind,
        "delay": check["Interval"],
        "timeout": check["Timeout"],
        "max_retries": check["HealthyThreshold"],
        "max_retries_down": check["UnhealthyThreshold"],
        "url_path": path or None,
    }


def _pools(props: Props, reference: Callable[[str], Any]) -> list[Props]:
    checked = {"monitor_port": _target(props["HealthCheck"])[1]} if "HealthCheck" in props else {}
    return [
        {"pool": reference(f"pool-{index}"), "protocol_port": each["InstancePort"], **checked}
        for index, each in enumerate(props["Listeners"])
    ]
