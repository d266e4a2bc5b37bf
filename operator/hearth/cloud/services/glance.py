"""Glance. Markers go in tags, and no key wraps an image."""

from hearth.cloud.collections import Collection
from hearth.cloud.errors import without_markup
from hearth.cloud.profile import Profile
from hearth.cloud.wire import Api

PROFILE = Profile(
    version="2",
    version_in_url=r"v2(\.\d+)?",
    content_types={"PATCH": "application/openstack-images-v2.1-json-patch"},
    fault=lambda body: ("", without_markup(str(body.get("message") or ""))),
    next_page=lambda page, key: page.get("next"),
    tag_filter="tag",
    probe="/images",
)

IMAGES = Collection(Api.IMAGE, "/images", "", "images", "tags")
