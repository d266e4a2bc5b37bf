"""The project's account, which belongs to no Stack. A key that signs its temporary URLs is never replaced."""

from hearth.cloud.client import Cloud
from hearth.cloud.services import swift
from hearth.cloud.services.swift import ACCOUNT, ACCOUNT_META, URL_KEYS
from hearth.resources.api import Blocked, Context, Holder, Reason, Waiting
from hearth.resources.swift.base import Headers


async def headers(cloud: Cloud) -> Headers:
    """Some clouds make the account only with its first container."""
    reply = await swift.if_there(cloud, "HEAD", ACCOUNT)
    return dict(reply.headers) if reply else {}


async def changes(cloud: Cloud, wanted: Headers) -> Headers:
    """Those that are not in place. Raises `Blocked` if one would take a key away."""
    present = await headers(cloud) if wanted else {}
    missing = {name: value for name, value in wanted.items() if present.get(name, "") != value}
    for name in missing:
        if name.endswith(URL_KEYS) and name in present:
            key = name.removeprefix(ACCOUNT_META)
            message = (
                f"The account has another {key}, and replacing it would end every URL that it has signed. "
                f"Give that key, or remove it with `openstack object store account unset --property {key}`."
            )
            raise Blocked(Reason.IN_USE, message, held_by=[Holder("account key", key)])
    return missing


async def write(cloud: Cloud, wanted: Headers) -> None:
    if missing := await changes(cloud, wanted):
        await swift.send(cloud, "POST", ACCOUNT, missing)


async def url_key(ctx: Context) -> str:
    """The account is given one if it has none. All Stacks offer the same, so that none undoes another's."""
    cloud = await ctx.login()
    if key := _key_in(await headers(cloud)):
        return key
    offered = cloud.link.traffic.shared.setdefault(URL_KEYS, new_key(ctx))
    await swift.send(cloud, "POST", ACCOUNT, {ACCOUNT_META + URL_KEYS[0]: offered})
    if key := _key_in(await headers(cloud)):
        return key
    raise Waiting("Swift does not show the account's new key for temporary URLs yet.")


def new_key(ctx: Context) -> str:
    return f"{ctx.random.getrandbits(256):064x}"


def _key_in(shown: Headers) -> str:
    return next(filter(None, (shown.get(ACCOUNT_META + name) for name in URL_KEYS)), "")
