"""The smallest blocking OpenStack client. It shares no code with the transport that the tests judge."""

import http.client
import json
import re
import ssl
from contextlib import closing
from functools import cache
from urllib.parse import urlencode, urlsplit

from hearth.cloud.wire import Reply

_VERSIONS = {
    **dict.fromkeys(("image", "load-balancer", "dns", "alarming"), "/v2"),
    **dict.fromkeys(("key-manager", "metric"), "/v1"),
    "network": "/v2.0",
    "compute": "/v2.1",
}
_ALIASES = {"volumev3": "block-storage", "sharev2": "shared-file-system"}


@cache
def _trusting(cacert):
    return ssl.create_default_context(cafile=cacert)


def connect(url, cacert=None):
    """To the URL's host. `cacert` is the file of the authority that an HTTPS one must be signed by."""
    parts = urlsplit(url)
    if parts.scheme == "https":
        return closing(http.client.HTTPSConnection(parts.netloc, timeout=180, context=_trusting(cacert)))
    return closing(http.client.HTTPConnection(parts.netloc, timeout=180))


def exchange(method, url, body=None, headers=None, cacert=None):
    parts = urlsplit(url)
    headers = {"Accept": "application/json", **(headers or {})}
    if body is not None and not isinstance(body, bytes):
        body = json.dumps(body, default=str)
        headers.setdefault("Content-Type", "application/json")
    with connect(url, cacert) as connection:
        connection.request(method, f"{parts.path}?{parts.query}".rstrip("?"), body, headers)
        response = connection.getresponse()
        return decoded(response.status, response.getheaders(), response.read())


def decoded(status, headers, content):
    try:
        body = json.loads(content) if content else None
    except ValueError:
        body = content.decode(errors="replace")
    return Reply(status, body, {name.lower(): value for name, value in headers})


class Account:
    """A user in a project. `entry` is its cloud in a clouds.yaml."""

    def __init__(self, entry):
        self.entry = entry
        self.cacert = entry.get("cacert")
        self.log_in()

    def call(self, api, method, path, body=None, query=None, microversion=None, headers=None):
        url = self.endpoints[api] + path + (f"?{urlencode(query, doseq=True)}" if query else "")
        service = "volume" if api == "block-storage" else api
        headers = dict(headers or {})
        if microversion and api == "shared-file-system":
            headers["X-OpenStack-Manila-API-Version"] = microversion
        elif microversion:
            headers["OpenStack-API-Version"] = f"{service} {microversion}"
        if (api, method) == ("image", "PATCH"):
            headers["Content-Type"] = "application/openstack-images-v2.1-json-patch"
        reply = exchange(method, url, body, headers | {"X-Auth-Token": self.token}, self.cacert)
        if reply.status == 401:
            self.log_in()
            reply = exchange(method, url, body, headers | {"X-Auth-Token": self.token}, self.cacert)
        return reply

    def log_in(self):
        auth = self.entry["auth"]
        keystone = auth["auth_url"].rstrip("/").removesuffix("/v3") + "/v3"
        user = {"name": auth["username"], "password": auth["password"], "domain": {"id": "default"}}
        request = {
            "identity": {"methods": ["password"], "password": {"user": user}},
            "scope": {"project": {"name": auth["project_name"], "domain": {"id": "default"}}},
        }
        reply = exchange("POST", f"{keystone}/auth/tokens", {"auth": request}, cacert=self.cacert)
        assert reply.status == 201, f"{auth['username']} cannot log in: {reply}"
        token = reply.body["token"]
        self.token = reply.headers["x-subject-token"]
        self.project_id, self.user_id = token["project"]["id"], token["user"]["id"]
        self.endpoints = {}
        for service in token["catalog"]:
            kind = _ALIASES.get(service["type"], service["type"])
            for endpoint in service["endpoints"]:
                if (endpoint["interface"], endpoint["region"]) == ("public", self.entry["region_name"]):
                    url = endpoint["url"].rstrip("/")
                    self.endpoints[kind] = url if re.search(r"/v\d", url) else url + _VERSIONS.get(kind, "")
        self.endpoints["identity"] = keystone
