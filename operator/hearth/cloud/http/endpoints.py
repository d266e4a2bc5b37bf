"""Where a service's calls go, worked out from its URL in the catalog alone.

No link in a version document is followed. Behind a proxy those often name an internal host or plain HTTP, and
some clouds block the document altogether.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from hearth.cloud.profile import profile_of
from hearth.cloud.wire import Api


class Endpoint(NamedTuple):
    """The version document is at `root`, and every other path is below `base`."""

    root: str
    base: str


@lru_cache(maxsize=1024)
def endpoint_of(api: Api, listed: str, project_id: str) -> Endpoint:
    """`listed` may end in the version that Hearth uses, in another or in none, and then in a project."""
    profile = profile_of(api)
    if not profile.version:
        return Endpoint(listed, listed)
    usable = "|".join(filter(None, (re.escape(profile.version), profile.version_in_url)))
    if found := re.search(rf"(?<!/)/({usable})(/[^/]+)?$", listed):
        return Endpoint(listed[: found.start()], listed)
    project = f"/{project_id}"
    root = re.sub(r"(?<!/)/v\d+(\.\d+)?$", "", listed.removesuffix(project))
    with_project = profile.project_in_url or listed.endswith(project)
    return Endpoint(root, f"{root}/{profile.version}{project if with_project else ''}")
