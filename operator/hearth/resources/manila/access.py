"""A share's access rules. Others add rules too, so only those that the template has named are touched."""

from hearth.cloud.services.manila import ACCESS_RULES, SHARES, VERSION
from hearth.resources.api import Context, Json, Props
from hearth.resources.core.attempts import Attempts
from hearth.resources.core.fields import canonical

_Client = tuple[str, str]


def client_of(rule: Json) -> _Client:
    """A share has one rule for each."""
    client = rule["access_to"]
    return rule["access_type"], canonical(client) if rule["access_type"] == "ip" else client


def _wanted(props: Props) -> dict[_Client, Json]:
    return {client_of(rule): {"access_level": "rw"} | rule for rule in props.get("access_rules", ())}


async def _present(ctx: Context) -> dict[_Client, Json]:
    return {client_of(rule): rule for rule in await ACCESS_RULES.list(ctx.cloud, {"share_id": ctx.id})}


def _serves(rule: Json | None, wanted: Json | None) -> bool:
    return bool(
        rule and wanted and rule["state"] == "active" and rule["access_level"] == wanted["access_level"]
    )


async def in_force(ctx: Context) -> list[Json]:
    """Those of the template's rules that are."""
    wanted = _wanted(ctx.props)
    present = await _present(ctx) if wanted else {}
    return [
        rule
        for rule in ctx.props["access_rules"]
        if _serves(present.get(client_of(rule)), wanted[client_of(rule)])
    ]


async def apply(ctx: Context) -> None:
    """Returns once the backend has carried out every rule. One that has failed is made again."""
    wanted, attempts = _wanted(ctx.props), Attempts(ctx, "access")
    named = set(wanted).union(*map(_wanted, ctx.earlier))
    present = {
        client: rule for client, rule in (await _present(ctx) if named else {}).items() if client in named
    }
    if any(rule["state"] not in ("active", "error") for rule in present.values()):
        attempts.wait("Manila is applying its access rules.")
    if wrong := [rule for client, rule in present.items() if not _serves(rule, wanted.get(client))]:
        if failed := [rule["access_to"] for rule in wrong if rule["state"] == "error"]:
            why = "It may not take this type of access for the share's protocol."
            attempts.block_if_failing(
                f"Manila's backend fails at the access rule for {', '.join(failed)}. {why}"
            )
        for rule in wrong:
            await _act(ctx, {"deny_access": {"access_id": rule["id"]}})
        attempts.wait("Manila is removing access rules.")
    if missing := [rule for client, rule in wanted.items() if client not in present]:
        for rule in missing:
            await _act(ctx, {"allow_access": rule})
        attempts.sent("Manila is applying its access rules.")
    attempts.end()


async def _act(ctx: Context, body: Json) -> None:
    await ctx.cloud.service(SHARES.api).post(SHARES.at(ctx.id, "action"), body, version=VERSION)
