"""Glance. Markers go in tags, and no key wraps an image."""

from hearth.cloud.client import Cloud
from hearth.cloud.collections import Collection
from hearth.cloud.errors import without_markup
from hearth.cloud.profile import ExtensionList, Profile
from hearth.cloud.wire import Api, Json, Query

PROFILE = Profile(
    version="v2",
    version_in_url=r"v2\.\d+",
    oldest="2.6",
    releases={"Pike or earlier": "2.5", "Queens": "2.6", "Rocky": "2.7"},
    extension_list=ExtensionList(
        "/info/import", lambda body: body["import-methods"]["value"], "import method"
    ),
    content_types={"PATCH": "application/openstack-images-v2.1-json-patch"},
    fault=lambda body: ("", without_markup(str(body.get("message") or ""))),
    next_page=lambda page, key: page.get("next"),
    outline_of=lambda project: {"owner": project},
    tag_filter="tag",
    probe="/images",
)


class _Images(Collection):
    async def list(self, cloud: Cloud, query: Query | None = None) -> list[Json]:
        """Glance takes what comes before a colon in a name for the filter's operator."""
        if query and ":" in query.get("name", ""):
            query = {**query, "name": f"eq:{query['name']}"}
        return await super().list(cloud, query)


IMAGES = _Images(Api.IMAGE, "/images", "", "images", "tags")
