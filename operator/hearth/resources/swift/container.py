from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from hearth.cloud.services.swift import ACCOUNT_META, CONTAINER_META, CONTAINERS
from hearth.resources.api import Attribute, Context, Difference, Fault, Json, Props, boolean, mapping, string
from hearth.resources.core.base import Listing
from hearth.resources.swift import account
from hearth.resources.swift.base import (
    ADDRESSES,
    ContainerType,
    Headers,
    check_header,
    check_name,
    compare,
    metadata_headers,
)
from hearth.resources.swift.mailbox import is_mailbox
from hearth.template.data.values import UNKNOWN

_ACLS = ("X-Container-Read", "X-Container-Write")
_OWN, _ACCOUNTS = "X-Container-Meta", "X-Account-Meta"


def _tidy(acl: str) -> str:
    return ",".join(filter(None, map(str.strip, acl.split(","))))


class SwiftContainer(ContainerType):
    name = "OS::Swift::Container"
    summary = "A container for objects in Swift."
    properties = {
        "name": string("Its name, which is also its id. By default a generated one."),
        "X-Container-Read": string(
            "Who else may read it, such as `.r:*` for anyone.", update=True, spelling=_tidy
        ),
        "X-Container-Write": string(
            "Who else may write to it, such as `PROJECT_ID:USER_ID`.", update=True, spelling=_tidy
        ),
        _OWN: mapping("Its metadata.", default={}, update=True),
        _ACCOUNTS: mapping("Metadata for the project's account, which outlasts it.", default={}, update=True),
        "PurgeOnDelete": boolean(
            "Deletes its objects with it. Otherwise they hold up its delete.", default=False, update=True
        ),
    }
    attributes = {
        **ADDRESSES,
        "RootURL": Attribute("The URL of the account that it is in.", follows=()),
        "ObjectCount": Attribute("How many objects it has."),
        "BytesUsed": Attribute("Their size in all."),
        "HeadContainer": Attribute("Its headers, without keys for temporary URLs.", follows=(*_ACLS, _OWN)),
    }

    def check(self, props: Props) -> Iterable[Fault]:
        yield from check_name(props.get("name"), "name")
        for prop in _ACLS:
            yield from check_header(prop, props.get(prop, ""))
        for prop in (_OWN, _ACCOUNTS):
            for key, value in props[prop].items() if isinstance(props[prop], dict) else ():
                yield from check_header(prop, value, key)

    def foresee_reference(self, props: Props) -> Any:
        return props.get("name") or UNKNOWN

    def exclusive(self, props: Props) -> Iterable[str]:
        return [f"swift-container:{props['name']}"] if props.get("name") else []

    def purges(self, props: Props) -> bool:
        return bool(props.get("PurgeOnDelete"))

    def holds_data(self, props: Props) -> bool:
        return self.purges(props)

    def headers(self, ctx: Context, props: Props) -> Mapping[str, Headers]:
        acls = {name: {name.lower(): _tidy(props.get(name, ""))} for name in _ACLS}
        return acls | {_OWN: metadata_headers(props.get(_OWN, {}), CONTAINER_META)}

    async def traces(self, listing: Listing) -> Iterable[tuple[Json, Props]]:
        return [(found, {}) for found in await listing(CONTAINERS) if not is_mailbox(found)]

    async def prepare(self, ctx: Context) -> None:
        await account.changes(ctx.cloud, _for_account(ctx))  # so that nothing is made if one is refused

    async def finish(self, ctx: Context, found: Json) -> None:
        await super().finish(ctx, found)
        await account.write(ctx.cloud, _for_account(ctx))

    async def update(self, ctx: Context, found: Json) -> None:
        await super().update(ctx, found)
        if _ACCOUNTS in ctx.changed:
            await account.write(ctx.cloud, _for_account(ctx))

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        present = await account.headers(ctx.cloud) if (wanted := _for_account(ctx)) else {}
        return [*await super().differences(ctx, found), *compare({_ACCOUNTS: wanted}, present)]


def _for_account(ctx: Context) -> Headers:
    return metadata_headers(ctx.props.get(_ACCOUNTS, {}), ACCOUNT_META)
