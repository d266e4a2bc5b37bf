"""A security group with its rules.

`rules` stands for all the rules of the group, except those that are resources of their own, in any Stack.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hearth.cloud.services.neutron import SECURITY_GROUP_RULES, SECURITY_GROUPS
from hearth.resources.api import (
    Conflict,
    Context,
    Fault,
    Holder,
    InUse,
    Json,
    Refused,
    Upheaval,
    marker_of,
    unmarked,
)
from hearth.resources.core.refusals import as_holders
from hearth.resources.core.schema import Difference, Props, boolean, known_entries, list_of, mapping, string
from hearth.resources.core.spelling import unordered
from hearth.resources.neutron import common, holders
from hearth.resources.neutron.base import NeutronType
from hearth.resources.neutron.extensions import extension
from hearth.resources.neutron.rules import (
    PROTOCOL_DOC,
    RULE,
    check_rule,
    essentials,
    protocol_spelling,
    rule_key,
)

_ALL_EGRESS = [{"direction": "egress", "ethertype": ethertype} for ethertype in ("IPv4", "IPv6")]
_RULE = {
    **RULE,
    "protocol": string(f"{PROTOCOL_DOC} By default any.", spelling=protocol_spelling),
    "remote_mode": string(
        "Which of `remote_ip_prefix` and `remote_group_id` says who is at the other end.",
        default="remote_ip_prefix",
        allowed=("remote_ip_prefix", "remote_group_id"),
    ),
    "remote_group_id": string("The group at the other end. By default this one.", refers="security_group"),
}


class SecurityGroup(NeutronType):
    name = "OS::Neutron::SecurityGroup"
    summary = "A set of rules for the traffic that ports accept and send."
    quota = "security_group"
    collection = SECURITY_GROUPS
    kind = "security_group"
    properties = {
        "name": common.NAME,
        "description": common.DESCRIPTION,
        "rules": list_of(
            "The traffic to allow. Without an egress rule, all egress is allowed.",
            mapping(fields=_RULE),
            default=[],
            update=True,
            spelling=unordered,
        ),
        "stateful": boolean(
            "Whether replies are allowed without a rule of their own.",
            update=True,
            needs=[extension("stateful-security-group")],
        ),
    }
    apart = ("rules",)
    cleared = {"stateful": True}

    def check(self, props: Props) -> Iterable[Fault]:
        if props.get("name") == "default":
            yield Fault("Property name cannot be default, which Neutron keeps for itself.", ("name",))
        for index, rule in known_entries(props, "rules"):
            yield from check_rule(rule, ("rules", index))

    def demands(self, props: Props) -> Mapping[str, int]:
        rules = [rule for _, rule in known_entries(props, "rules")]
        limits_egress = any(rule.get("direction") == "egress" for rule in rules)
        return {self.quota: 1, "security_group_rule": len(rules) + (0 if limits_egress else len(_ALL_EGRESS))}

    async def upheaval(self, ctx: Context, wanted: Props | None) -> Upheaval:
        switches = wanted and wanted.get("stateful", True) != ctx.props.get("stateful", True)
        return Upheaval(held_by=await self.holders(ctx) if switches else ())

    async def write(self, ctx: Context, fields: Json) -> Json:
        try:
            return await super().write(ctx, fields)
        except Conflict as refusal:  # only a group that no port has can become stateful or stateless
            if "stateful" in fields and (using := await self.holders(ctx)):
                raise InUse(using) from refusal
            raise

    async def create(self, ctx: Context) -> Json:
        group = await super().create(ctx)
        given = [essentials(rule) for rule in group["security_group_rules"]]
        if sorted(map(rule_key, given)) != sorted(map(rule_key, _ALL_EGRESS)):
            ctx.data["default_rules"] = given  # this cloud's admin has chosen others
        return group

    async def finish(self, ctx: Context, found: Json) -> None:
        await _apply_rules(ctx, found, as_spelt=True)
        await super().finish(ctx, found)

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        return {**found, "security_group_rules": list(map(unmarked, found["security_group_rules"]))}

    async def update(self, ctx: Context, found: Json) -> None:
        await super().update(ctx, found)
        if "rules" in ctx.changed:
            await _apply_rules(ctx, found)

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        differences = list(await super().differences(ctx, found))
        missing, surplus = _compare(ctx, found)
        if missing or surplus:  # only those that differ: a group may have hundreds
            differences.append(Difference("rules", missing, list(map(essentials, surplus))))
        return differences

    async def dependants(self, ctx: Context) -> Sequence[Holder]:
        group = await self.read(ctx)
        if group is None:
            return ()
        inside = [rule for rule in group["security_group_rules"] if _is_resource(ctx, rule)]
        outside = [
            Holder("security group rule", rule["id"], behind=Holder("security group", owner))
            for rule in await SECURITY_GROUP_RULES.list(ctx.cloud, {"remote_group_id": ctx.id})
            if (owner := rule["security_group_id"]) != ctx.id and not ctx.leaving(owner)
        ]
        return outside + as_holders("security group rule", inside)

    async def holders(self, ctx: Context) -> Sequence[Holder]:
        filtered = await ctx.cloud.offers(extension("port-security-groups-filtering"))
        query = {"security_groups": ctx.id} if filtered else {}
        return await holders.ports(ctx, query, lambda port: ctx.id in port.get("security_groups", ()))


def _is_resource(ctx: Context, rule: Json) -> bool:
    # An adopted rule cannot be marked.
    return bool(marker_of(rule) or ctx.sibling(rule["id"]) or ctx.adopting(rule["id"]))


def _wanted_rules(ctx: Context) -> dict[str, Json]:
    declared = []
    for rule in ctx.props["rules"]:
        if rule["remote_mode"] == "remote_group_id":
            remote = {"remote_group_id": rule.get("remote_group_id", ctx.id), "remote_ip_prefix": None}
        else:
            remote = {"remote_group_id": None}
        declared.append(essentials(rule | remote))
    limited = any(rule["direction"] == "egress" for rule in declared)
    defaults = ctx.data.get("default_rules", _ALL_EGRESS)
    kept = [rule for rule in defaults if not (limited and rule["direction"] == "egress")]
    return {rule_key(rule): rule for rule in (*kept, *declared)}


def _compare(ctx: Context, group: Json, *, as_spelt: bool = False) -> tuple[list[Json], list[Json]]:
    """The rules to make, and those to delete. With `as_spelt`, a default rule does not pass for one to /0."""
    wanted = _wanted_rules(ctx)
    missing, surplus = dict(wanted), []
    for rule in group["security_group_rules"]:
        key = rule_key(rule)
        if _is_resource(ctx, rule):
            # One that has moved into `rules` is about to be deleted, so it is made again as the group's own.
            stays = not (key in wanted and ctx.leaving(rule["id"]))
        else:
            stays = key in wanted and wanted[key].get("description") in (None, rule.get("description"))
            if stays and as_spelt and "remote_ip_prefix" in wanted[key]:
                stays = bool(rule.get("remote_ip_prefix"))
        if stays:
            missing.pop(key, None)
        else:
            surplus.append(rule)
    return list(missing.values()), surplus


async def _forget_deleted(ctx: Context, group: Json) -> None:
    """A resource that has moved into `rules` may have been deleted since the group was read."""
    wanted = _wanted_rules(ctx)
    for rule in list(group["security_group_rules"]):
        doubtful = rule_key(rule) in wanted and marker_of(rule) and not ctx.sibling(rule["id"])
        if doubtful and await SECURITY_GROUP_RULES.get(ctx.cloud, rule["id"]) is None:
            group["security_group_rules"].remove(rule)


async def _make_rules(ctx: Context, rules: list[Json]) -> list[Json]:
    key = SECURITY_GROUP_RULES.many
    try:
        return list((await ctx.cloud.network.post(SECURITY_GROUP_RULES.path, {key: rules}))[key])
    except Refused as refusal:
        if "Bulk operation not supported" not in refusal.detail:  # an operator may switch that off
            raise
    return [await SECURITY_GROUP_RULES.create(ctx.cloud, rule) for rule in rules]


async def _apply_rules(ctx: Context, group: Json, *, as_spelt: bool = False) -> None:
    """New rules come before old ones go, so that traffic which both allow is never cut."""
    await _forget_deleted(ctx, group)
    # One that has moved into `rules`, and whose resource waits for this group to be replaced.
    replaced = {each.id for each in ctx.outgoing("OS::Neutron::SecurityGroupRule")}
    own = [rule for rule in group["security_group_rules"] if rule["id"] in replaced]
    if moved := [
        rule for rule in own if rule_key(rule) in _wanted_rules(ctx) and not ctx.leaving(rule["id"])
    ]:
        raise InUse(as_holders("security group rule", moved))
    missing, surplus = _compare(ctx, group, as_spelt=as_spelt)
    needed = set(map(rule_key, missing))
    in_the_way = [rule for rule in surplus if rule_key(rule) in needed]
    for rule in in_the_way:
        await SECURITY_GROUP_RULES.delete(ctx.cloud, rule["id"])
    made = (
        await _make_rules(ctx, [{**rule, "security_group_id": ctx.id} for rule in missing]) if missing else []
    )
    for rule in surplus:
        if rule not in in_the_way:
            await SECURITY_GROUP_RULES.delete(ctx.cloud, rule["id"])
    group["security_group_rules"] = [r for r in group["security_group_rules"] if r not in surplus] + made
