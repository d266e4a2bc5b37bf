"""Groups of instances. Each is an OS::Heat::AutoScalingGroup whose members a launch configuration describes.

The record's data also holds `zones`, the zone of each member that was given one.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from hearth.resources.api import Attribute, Fault, Json, Props, integer, list_of, mapping, string
from hearth.resources.aws.backends import POOLS, BalancedInstance
from hearth.resources.aws.common import PAIR, as_map, joined, lacking
from hearth.resources.aws.launch_configuration import LaunchConfiguration, instance_of
from hearth.resources.aws.load_balancer import LoadBalancer
from hearth.resources.core.adapter import Adapter
from hearth.resources.core.container import Expansion, Inside, PastMembers, Site
from hearth.resources.core.schema import Schema, known
from hearth.resources.heat import auto_scaling_group, groups
from hearth.template.data.errors import Problem, TemplateError
from hearth.template.data.values import UNKNOWN, Unknown, Value, derived_from, is_known, select
from hearth.template.evaluation.members import Member

_NATIVE = auto_scaling_group.AutoScalingGroup.properties
_CONFIGURATION, _BALANCERS, _ZONES = "LaunchConfigurationName", "LoadBalancerNames", "AvailabilityZones"
_DURATION = r"PT(?:(\d{1,9})H)?(?:(\d{1,9})M)?(?:(\d{1,9})S)?"
_ROLLING = mapping(
    "Paces a change to the members. By default one changes at a time.",
    {
        "MinInstancesInService": groups.ROLLING_FIELDS["min_in_service"],
        "MaxBatchSize": groups.ROLLING_FIELDS["max_batch_size"],
        "PauseTime": string(
            "The time between batches, such as `PT1M30S`.", default="PT0S", pattern=_DURATION
        ),
    },
)
_SHARED: Schema = {
    _CONFIGURATION: string("A reference to a launch configuration beside it.", required=True, update=True),
    _ZONES: list_of("The zones to spread the members over. Empty leaves that to Nova.", required=True),
    _BALANCERS: list_of("References to load balancers beside it, which send the members traffic."),
    "Tags": list_of("Each member's metadata.", PAIR),
}


class _Group(Adapter, auto_scaling_group.AutoScalingGroup):
    properties = {
        **{name: _NATIVE[name] for name in ("min_size", "max_size", "desired_capacity", "cooldown")},
        **_SHARED,
        _ZONES: list_of(items=string()),
        "subnets": list_of(),
    }
    attributes = {"InstanceList": Attribute("The members' addresses, joined by commas.")}
    reads_neighbours = True
    labels: ClassVar[Sequence[str]] = ()
    """Metadata keys that always get the group's id."""

    def expand(self, site: Site) -> Expansion:
        sizes = {name: value for name, value in site.props.items() if name in _NATIVE or name == _ZONES}
        if (instance := self._instance(site)) and not _takes_a_zone(site, instance):
            sizes[_ZONES] = []
        pace = {"rolling_updates": _pace(next(iter(site.update_policy.values()), None))}
        expansion = self.expand_with(
            replace(
                site, props=sizes | pace | {_CONFIGURATION: str(known(site.props, _CONFIGURATION) or "")}
            ),
            instance,
        )
        if not (batches := expansion.batches):
            return expansion
        # Those that are to be retired serve until the end.
        in_service = min(batches.min_in_service, len(expansion.names)) - len(
            site.serving() - {*expansion.names}
        )
        return replace(expansion, batches=replace(batches, min_in_service=max(in_service, 0)))

    def _instance(self, site: Site) -> Member | None:
        props = site.props
        configuration = _beside(site, _CONFIGURATION, props[_CONFIGURATION], LaunchConfiguration.name)
        if not configuration or isinstance(balancers := props.get(_BALANCERS, []), Unknown):
            return None
        instance = instance_of(site, configuration)
        more = {"Tags": _as_secret(site, "Tags", self._tags(site))}
        if subnets := props.get("subnets"):
            more["SubnetId"] = _as_secret(site, "VPCZoneIdentifier", select(subnets, [0]))
        if balancers:
            if not all(names := [_beside(site, _BALANCERS, each, LoadBalancer.name) for each in balancers]):
                return None
            more[POOLS] = Value(joined(*(site.resolver.attribute(name, POOLS, ()).data for name in names)))
            instance = replace(instance, type=BalancedInstance.name)
        return replace(instance, properties=instance.properties | more)

    def _tags(self, site: Site) -> Any:
        """Ceilometer tells a group's members by these."""
        tags = site.props.get("Tags", [])
        if not isinstance(keys := as_map(tags), dict):
            return keys
        metered = any(key.startswith("metering.") for key in keys)
        added = [*([] if metered else ["metering.groupname"]), *self.labels]
        return [*tags, *({"Key": key, "Value": site.identity.id} for key in added)]

    def placed(self, site: Site, data: Json) -> Json:
        """A member keeps its zone while that is listed. One that came without stays where it is."""
        data = _rotated(site, data)
        zones, before = list(filter(None, site.props.get(_ZONES, ()))), site.data.get("zones", {})
        placed = {name: before[name] for name in data["members"] if before.get(name) in zones}
        counts, unplaced = Counter(placed.values()), set(site.data.get("members", ())) - before.keys()
        for name in data["members"] if zones else ():
            if name not in placed and name not in unplaced:
                placed[name] = min(zones, key=counts.__getitem__)
                counts[placed[name]] += 1
        return data | {"zones": placed}

    def member(self, model: Member, name: str, data: Json) -> Member:
        zones = data.get("zones", {})
        is_spare = name not in data.get("members", ())
        zone = next(iter(zones.values()), None) if is_spare else zones.get(name)
        return (
            replace(model, properties=model.properties | {"AvailabilityZone": Value(zone)}) if zone else model
        )

    def recall(self, expansion: Expansion, members: PastMembers) -> Json:
        data = super().recall(expansion, members)
        return data if data is expansion.data else data | {"zones": {}}

    def has_attribute(self, expansion: Expansion, name: str) -> bool:
        return name in self.attributes

    def read_attribute(self, inside: Inside, name: str, path: Sequence[Any]) -> Value:
        listed = groups.read_group_attribute(inside, "PublicIp", ())
        if not is_known(listed.data):
            return Value(derived_from(listed.data), listed.secret)
        return Value(",".join(map(str, filter(None, listed.data))) or None, listed.secret)


class InstanceGroup(_Group):
    name = "OS::Heat::InstanceGroup"
    summary = "A fixed number of AWS::EC2::Instance with one launch configuration."
    written = {**_SHARED, "Size": integer("The number of members.", required=True, update=True)}
    becomes = {**{name: name for name in _SHARED}, "Size": "min_size"}
    update_policy = {"RollingUpdate": _ROLLING}

    def translate(self, given: Props) -> Props:
        return super().translate(given) | {"max_size": given["Size"]}


class AutoScalingGroup(_Group):
    name = "AWS::AutoScaling::AutoScalingGroup"
    summary = "An OS::Heat::AutoScalingGroup of AWS::EC2::Instance with one launch configuration."
    written = {
        **_SHARED,
        "MinSize": integer("The fewest members.", required=True, update=True),
        "MaxSize": integer("The most members.", required=True, update=True),
        "DesiredCapacity": integer("The number of members at first, and whenever it changes.", update=True),
        "Cooldown": _NATIVE["cooldown"],
        "VPCZoneIdentifier": list_of("The members' one subnet.", string()),
        "InstanceId": string("A model server.", unsupported="give it to a LaunchConfiguration instead"),
        "HealthCheckType": lacking(string, "How a member's health is told."),
        "HealthCheckGracePeriod": lacking(integer, "How long a new member is spared that."),
    }
    becomes = {
        **{name: name for name in _SHARED},
        "MinSize": "min_size",
        "MaxSize": "max_size",
        "DesiredCapacity": "desired_capacity",
        "Cooldown": "cooldown",
        "VPCZoneIdentifier": "subnets",
    }
    update_policy = {"AutoScalingRollingUpdate": _ROLLING}
    labels = ("metering.AutoScalingGroupName",)

    def check_written(self, given: Props) -> Iterable[Fault]:
        if len(known(given, "VPCZoneIdentifier") or ()) > 1:
            yield Fault("Property VPCZoneIdentifier can name only one subnet.", ("VPCZoneIdentifier",))


def _takes_a_zone(site: Site, instance: Member) -> bool:
    """Heat gives members none, so a template that stands in for the instance may lack the parameter."""
    found = site.scope.group(site.name, [("member", instance)], site.identity).implementation("member")
    return isinstance(found, str) or "AvailabilityZone" in found.parameters


def _rotated(site: Site, data: Json) -> Json:
    """A new launch configuration is rolled out in whole batches, with new members to keep enough in service.

    Those then take the places of the oldest, which saves changing these only to delete the new ones.
    """
    configuration, pace, size = site.props[_CONFIGURATION], site.props["rolling_updates"], data["size"]
    before = site.data.get("members", ())
    if site.created and data.get("configuration", configuration) != configuration:
        old = [name for name in data["members"] if name in before]
        extra = min(pace["min_in_service"], size) + min(pace["max_batch_size"], size) - size
        retired = old[: max(extra - (size - len(old)), 0)]
        data = auto_scaling_group.filled_up(
            site.identity, data | {"members": [n for n in data["members"] if n not in retired]}
        )
    return data | {"configuration": configuration}


def _as_secret(site: Site, source: str, data: Any) -> Value:
    return Value(data, source in site.given and site.given[source].secret)


def _beside(site: Site, prop: str, value: Any, type_name: str) -> str:
    """The name of the resource that a value is the reference of. Empty while that cannot be told."""
    scope = site.scope
    names = [name for name in scope.definitions[site.name].depends_on if name in scope.definitions]
    references = {n: site.resolver.reference(n).data for n in names if scope.implementation(n) == type_name}
    if value == UNKNOWN or UNKNOWN in references.values():
        return ""
    if found := next((name for name, reference in references.items() if reference == value), ""):
        return found
    raise TemplateError(Problem(f"Property {prop} must refer to an {type_name} in the same template."))


def _pace(policy: Any) -> Any:
    if not is_known(policy):
        return policy
    if not policy:
        return _NATIVE["rolling_updates"].default
    duration = re.fullmatch(_DURATION, policy["PauseTime"])
    assert duration
    hours, minutes, seconds = (int(each or 0) for each in duration.groups())
    return {
        "min_in_service": policy["MinInstancesInService"],
        "max_batch_size": policy["MaxBatchSize"],
        "pause_time": 3600 * hours + 60 * minutes + seconds,
    }
