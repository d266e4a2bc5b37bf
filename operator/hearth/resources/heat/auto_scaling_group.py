"""A group whose size is state and not only a property, so that scaling outlasts a reconcile.

The record's data holds `size`, `members` (their names, the oldest first), `born` (how many names were ever
given out), `desired` (the `desired_capacity` that was last applied), and `bounds` and `cooldown` for whoever
scales it. To scale, set `size` and plan again. Other keys are kept. An adoption needs only `members`.
"""

import base64
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count
from typing import Any

from hearth.resources.api import Fault, Handover, HeatResource, Json
from hearth.resources.core.container import (
    DISMISSED,
    MEMBER_PREFIX,
    Container,
    Expansion,
    Inside,
    PastMembers,
    Site,
)
from hearth.resources.core.schema import Attribute, Props, integer, mapping, string
from hearth.resources.heat import groups
from hearth.template.data.errors import Problem, TemplateError
from hearth.template.data.values import Value, is_known
from hearth.template.evaluation.members import Member
from hearth.template.evaluation.scope import Scope
from hearth.template.files.bundle import StackIdentity

_POLICIES = ("deletion_policy", "update_policy")
_BY_MEMBER = ("outputs", "outputs_list")


class AutoScalingGroup(Container):
    name = "OS::Heat::AutoScalingGroup"
    summary = "Resources with one definition, whose number a scaling policy can change."
    properties = {
        "resource": mapping(
            "What each member is, written like a resource.",
            {
                **groups.MEMBER_FIELDS,
                "deletion_policy": string("Each member's deletion policy."),
                "update_policy": mapping("Each member's update policy, where the members are groups."),
                "description": string("A note for the template's readers."),
            },
            required=True,
            update=True,
        ),
        "min_size": integer("The fewest members.", required=True, minimum=0, update=True),
        "max_size": integer("The most members.", required=True, minimum=0, update=True),
        "desired_capacity": integer(
            "The number of members at first, and whenever this value changes. Without it, or with 0, "
            "a new group has min_size members and an existing one keeps its size.",
            update=True,
        ),
        "cooldown": integer("Seconds after scaling during which the group is not scaled again.", update=True),
        "rolling_updates": mapping(
            "Paces a change to the members.",
            groups.ROLLING_FIELDS,
            default={"min_in_service": 0, "max_batch_size": 1, "pause_time": 0},
            update=True,
        ),
    }
    attributes = {
        "current_size": Attribute("The number of members."),
        "refs": Attribute("The members' ids, the oldest first."),
        "refs_map": Attribute("The members' ids, by name."),
        "outputs": Attribute("One attribute of every member, by name. The attribute's name follows."),
        "outputs_list": Attribute("The values of outputs as a list, the oldest member first."),
    }

    def check(self, props: Props) -> Iterable[Fault]:
        least, most, desired = props["min_size"], props["max_size"], props.get("desired_capacity")
        if not is_known([least, most]):
            return
        if least > most:
            yield Fault("Property min_size must not be above max_size.", ("min_size",))
        elif isinstance(desired, int) and not least <= desired <= most:
            yield Fault("Property desired_capacity must be from min_size to max_size.", ("desired_capacity",))

    def expand(self, site: Site) -> Expansion:
        return self.expand_with(site, _model(site))

    def expand_with(self, site: Site, model: Member | None) -> Expansion:
        def scope(names: Iterable[str], data: Json) -> Scope:
            members = ((name, self.member(model, name, data)) for name in names) if model else ()
            return site.scope.group(site.name, members, site.identity)

        props = site.props
        if model is None or not is_known({**props, "resource": None}):
            # One member stands for however many there will be, so that its definition is checked.
            return Expansion(scope([_name(site.identity, 0)], {}), site.data, tentative=True)

        data = self.placed(site, _resized(site))
        return Expansion(
            scope(data["members"], data),
            data,
            batches=groups.batches(props["rolling_updates"]) if site.created else None,
            spares=lambda extra: scope([_name(site.identity, f"spare {n}") for n in range(extra)], data),
        )

    def placed(self, site: Site, data: Json) -> Json:
        """The data, with whatever `member` needs to tell the members apart."""
        return data

    def member(self, model: Member, name: str, data: Json) -> Member:
        return model

    async def from_heat(self, resource: HeatResource) -> Handover:
        return Handover(resource.id, {"members": list(resource.members)})

    def recall(self, expansion: Expansion, members: PastMembers) -> Json:
        data, serials = expansion.data, dict[str, int]()

        def in_order_of_birth() -> Iterator[str]:
            for serial in count():
                serials[name := _name(expansion.scope.identity, serial)] = serial
                yield name

        born = members.among(in_order_of_birth())
        inherited = [
            name for name in (*members.among(data["members"]), *members.others()) if name not in born
        ]
        if not (found := list(dict.fromkeys([*inherited, *born]))):
            return data
        # The oldest would have been the first to go, so with it the group is short only of what is missing.
        lacking = [name for name in data["members"] if name not in found and data["members"][0] in found]
        names = [*found, *lacking[: max(data["size"] - len(found), 0)]]
        if set(names) == set(data["members"]):
            return data
        latest = max([data["born"], *(serials[name] + 1 for name in born)])
        return data | {"members": names, "size": len(names), "born": latest}

    def has_attribute(self, expansion: Expansion, name: str) -> bool:
        return name in self.attributes or name.startswith(MEMBER_PREFIX)

    def attribute_names(self, expansion: Expansion) -> Sequence[str]:
        return [name for name in self.attributes if name not in _BY_MEMBER]

    def read_attribute(self, inside: Inside, name: str, path: Sequence[Any]) -> Value:
        members = inside.expansion.names
        if name == "current_size":
            return Value(len(members))
        if name in _BY_MEMBER:
            if not path:
                raise TemplateError(Problem(f"The attribute {name} needs the name of a member's attribute."))
            by_name = groups.read_group_attribute(inside, "attributes", path)
            return by_name if name == "outputs" else groups.in_order(by_name)
        if name == "refs_map" and path:
            return groups.one_reference(inside, path[0], path[1:])
        if name.startswith(MEMBER_PREFIX):
            # Templates cannot know the names, so they count the members.
            _, position, *rest = name.split(".", 2)
            if position.isdecimal() and len(position) < 20 and int(position) < len(members):
                name = ".".join([MEMBER_PREFIX + members[int(position)], *rest])
        return groups.read_group_attribute(inside, name, path)


def _resized(site: Site) -> Json:
    """The group's data with the size and the members that it should have. It is idempotent."""
    props, before = site.props, site.data
    members = list(before.get("members", ()))
    desired = props.get("desired_capacity") or 0
    size = before.get("size", len(members))
    if desired and desired != before.get("desired", desired if "members" in before else 0):
        size = desired
    size = max(props["min_size"], min(size, props["max_size"]))
    site.reserve(size)

    dismissed = sorted(site.references().keys() & before[DISMISSED]) if before.get(DISMISSED) else []
    if (surplus := len(members) - size) > 0:
        # As in Heat, members that have failed go first, and then the oldest.
        leaving = set(sorted(members, key=site.serving().__contains__)[:surplus])
        members = [name for name in members if name not in leaving]
        dismissed += sorted(leaving) if size == before.get("size") else ()
    born = before.get("born", 0)
    limits = {"bounds": [props["min_size"], props["max_size"]], "cooldown": props.get("cooldown", 0)}
    state = {"size": size, "members": members, "born": born, "desired": desired, DISMISSED: dismissed}
    return filled_up(site.identity, before | limits | state)


def filled_up(group: StackIdentity, data: Json) -> Json:
    """With new members, up to its size."""
    members, born, taken = list(data["members"]), data["born"], set(data["members"])
    while len(members) < data["size"]:
        name, born = _name(group, born), born + 1
        if name not in taken:
            members.append(name)
    return data | {"members": members, "born": born}


def _name(group: StackIdentity, serial: int | str) -> str:
    """It follows from the group's id, so that every plan names a new member alike."""
    digest = hashlib.sha256(f"{group.id}/{serial}".encode()).digest()
    return base64.b32encode(digest).decode()[:12].lower()


def _model(site: Site) -> Member | None:
    model, definition = groups.model_member(site, "resource"), site.props["resource"]
    if model and (policies := {key: Value(definition[key]) for key in _POLICIES if key in definition}):
        return replace(model, policies=policies) if is_known(definition.get("deletion_policy")) else None
    return model
