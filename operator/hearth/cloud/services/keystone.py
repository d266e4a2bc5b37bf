"""Keystone. It is reached at the credentials' `auth_url`, whatever the catalog says."""

from hearth.cloud.collections import Collection
from hearth.cloud.profile import Profile
from hearth.cloud.wire import Api

PROFILE = Profile()

USERS = Collection(Api.IDENTITY, "/users", "user", "users")
PROJECTS = Collection(Api.IDENTITY, "/projects", "project", "projects")
