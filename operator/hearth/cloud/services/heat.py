"""Heat. Only the commands that take over its stacks call it."""

from hearth.cloud.profile import Profile

PROFILE = Profile(version="v1", project_in_url=True)
