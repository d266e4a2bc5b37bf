"""Heat. Only the commands that take over its stacks call it."""

from hearth.cloud.profile import Profile

PROFILE = Profile(version="1", version_in_url="v1")
