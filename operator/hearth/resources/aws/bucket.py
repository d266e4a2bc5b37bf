from collections.abc import Iterable, Mapping, Sequence

from hearth.cloud.services.swift import CONTAINER_META
from hearth.resources.api import Context, Difference, Fault, Json, Props, list_of, mapping, string
from hearth.resources.core.base import Listing
from hearth.resources.core.schema import known_entries
from hearth.resources.swift.base import (
    ADDRESSES,
    READ_ACL,
    WRITE_ACL,
    ContainerType,
    Headers,
    check_header,
    metadata_headers,
)

_ANYONE = ".r:*"
_PRIVATE = ("Private", "BucketOwnerRead", "BucketOwnerFullControl")
_PAGES = {"IndexDocument": "web-index", "ErrorDocument": "web-error"}


class Bucket(ContainerType):
    name = "AWS::S3::Bucket"
    summary = "A Swift container with a generated name. Its objects hold up its delete."
    properties = {
        "AccessControl": string(
            "Who may use it. AuthenticatedRead opens it to all of the project's users.",
            allowed=(*_PRIVATE, "PublicRead", "PublicReadWrite", "AuthenticatedRead"),
            update=True,
        ),
        "WebsiteConfiguration": mapping(
            "Serves it as a website, on a cloud that can.",
            {
                "IndexDocument": string("The page for a folder."),
                "ErrorDocument": string("The page for errors."),
            },
            update=True,
        ),
        "Tags": list_of(
            "Each becomes the metadata S3-Tag-KEY.",
            mapping(
                fields={
                    "Key": string("Its name.", required=True),
                    "Value": string("Its text.", required=True),
                }
            ),
            update=True,
        ),
    }
    attributes = ADDRESSES

    def check(self, props: Props) -> Iterable[Fault]:
        for _, tag in known_entries(props, "Tags"):
            yield from check_header("Tags", tag["Value"], tag["Key"])
        site = props.get("WebsiteConfiguration")
        for page in site.values() if isinstance(site, dict) else ():
            yield from check_header("WebsiteConfiguration", page)

    def headers(self, ctx: Context, props: Props) -> Mapping[str, Headers]:
        """The project's members need no entry in an ACL."""
        access, members = props.get("AccessControl", ""), f"{ctx.cloud.identity.project_id}:*"
        readers = _ANYONE if access.startswith("Public") else members * (access == "AuthenticatedRead")
        pages = {_PAGES[name]: page for name, page in props.get("WebsiteConfiguration", {}).items()}
        tags = {f"s3-tag-{tag['Key']}": tag["Value"] for tag in props.get("Tags", ())}
        return {
            "AccessControl": {READ_ACL: readers, WRITE_ACL: _ANYONE * (access == "PublicReadWrite")},
            "WebsiteConfiguration": metadata_headers(pages, CONTAINER_META),
            "Tags": metadata_headers(tags, CONTAINER_META),
        }

    async def adopt(self, ctx: Context, found: Json) -> None:
        """Heat names the bucket's maker in both ACLs, which grants nothing more."""
        maker = found["headers"].get(WRITE_ACL, "")
        if ":" in maker and not {"*", ","}.intersection(maker):
            ctx.data["maker"] = maker

    async def differences(self, ctx: Context, found: Json) -> Sequence[Difference]:
        headers = {name: value for name, value in found["headers"].items() if value != ctx.data.get("maker")}
        return await super().differences(ctx, found | {"headers": headers})

    async def traces(self, listing: Listing) -> Iterable[tuple[Json, Props]]:
        """Nothing tells it from a plain container, under whose name it is found."""
        return ()
