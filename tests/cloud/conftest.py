import json
from contextlib import ExitStack

import pytest

from hearth.cloud.http import HttpTransport
from hearth.cloud.login.credentials import Credentials
from hearth.cloud.login.guard import Guard
from tests.support.scripted import ScriptedServer


class ScriptedCloud:
    """A Keystone that lets everyone in, and a Nova, on one server. `now` is its transports' clock."""

    def __init__(self, server):
        self.server, self.url, self.routes = server, server.url, server.routes
        self.now = 0.0
        self.project_id = "p1"
        self.catalog = [("compute", "One", f"{self.url}/v2.1")]
        self.routes["POST /v3/auth/tokens"] = self.token
        self.routes["GET /v2.1/servers"] = (200, {"servers": []})
        self.transports = []

    @property
    def logins(self):
        return len(self.server.requests("POST /v3/auth/tokens"))

    def token(self, _handler):
        token = {
            "methods": ["password"],
            "issued_at": "2001-01-01T00:00:00Z",
            "expires_at": "2001-01-01T01:00:00Z",
            "user": {"id": "u1", "name": "user"},
            "project": {"id": self.project_id, "name": "project", "domain": {"id": "default"}},
            "catalog": [
                {"type": kind, "endpoints": [{"interface": "public", "region": region, "url": url}]}
                for kind, region, url in self.catalog
            ],
        }
        return 201, {"token": token}, {"X-Subject-Token": f"token-{self.logins}"}

    def transport(self, guard=None, cacert=None, region=None, entry=(), auth=(), files=(), **options):
        """`entry` and `auth` are added to its clouds.yaml, and `files` are the Secret's other keys."""
        login = {"auth_url": self.url, "username": "user", "password": "s3cret", "project_name": "project"}
        written = {"auth": login | dict(auth), "region_name": region, **dict(entry)}
        text = json.dumps({"clouds": {"c": written}})
        credentials = Credentials.parse(text.encode(), "c", cacert, **dict(files))
        self.transports.append(
            HttpTransport(credentials, guard or Guard(), clock=lambda: self.now, **options)
        )
        return self.transports[-1]


@pytest.fixture
async def new_cloud():
    clouds = []
    with ExitStack() as servers:

        def new(*arguments):
            clouds.append(ScriptedCloud(servers.enter_context(ScriptedServer(*arguments))))
            return clouds[-1]

        yield new
        for cloud in clouds:
            for transport in cloud.transports:
                await transport.close()


@pytest.fixture
def cloud(new_cloud):
    return new_cloud()
