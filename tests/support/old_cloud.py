"""A proxy that makes a test cloud look like an older or a barer one.

It words no refusal itself. It turns what the old cloud would not know into something that the cloud behind
does not know either, and turns that cloud's own refusal back.
"""

import json
import re
from urllib.parse import parse_qsl, urlencode

from tests.support import releases
from tests.support.cloud import Cloud
from tests.support.proxy import FaultProxy

_UNKNOWN = "unheardof"
_UNKNOWN_MINOR = "9999"
_VERSION_HEADERS = ("openstack-api-version", "x-openstack-nova-api-version")
_MICROVERSIONED = ("compute", "block-storage")
_HTML = [("Content-Type", "text/html")]
_INTERNAL_HOST = b"http://controller.invalid:8080"


class OldCloud(Cloud):
    """Its credentials and transports lead through `proxy`. Its own calls go straight to `cloud`.

    `versions` has the newest version by service type, and wins over the release, which may be None.
    `without` names Neutron extensions and service types. `discovery` spoils version documents and the list
    of extensions, for every service but Keystone or as a dict by service type. It is one of:

        a status     they are blocked with it
        "garbage"    they are a web page
        "internal"   their links name a host that does not exist
        "boastful"   they are those of the cloud behind, though requests are refused
        "modest"     they are those of the old cloud, though no request is refused
    """

    def __init__(self, cloud, release="queens", *, versions=None, without=(), discovery=None):
        super().__init__(cloud.account, cloud.admin)
        self._cloud = cloud
        self.proxy = _AgeingProxy(cloud, release, versions or {}, without, discovery)
        self.clouds_yaml = self.proxy.clouds_yaml
        self.admin_clouds_yaml = self.proxy.clouds_yaml_of(cloud.admin)
        self.is_real, self.owned, self.inventory = cloud.is_real, cloud.owned, cloud.inventory

    def __getattr__(self, name):
        return getattr(self._cloud, name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close_transports()
        self.proxy.close()


def _number(version):
    return tuple(map(int, version.lstrip("v").split(".")))


def _objects(document):
    """The objects in a body: itself, as Glance has it, or those that it wraps."""
    if isinstance(document, dict):
        yield document
        for wrapped in () if "id" in document else list(document.values()):
            yield from (
                each
                for each in (wrapped if isinstance(wrapped, list) else [wrapped])
                if isinstance(each, dict)
            )


def _edited(content, edit):
    """JSON after `edit` has changed it in place. Anything else stays as it is."""
    try:
        document = json.loads(content)
    except ValueError:
        return content
    edit(document)
    return json.dumps(document).encode()


class _AgeingProxy(FaultProxy):
    """`refused` lists the (status, method, target) of each request for something that the cloud lacks."""

    def __init__(self, cloud, release, versions, without, discovery):
        self.refused = []
        self._newest = (releases.newest_versions(release) if release else {}) | versions
        self._without = {*without, *(service for service, version in self._newest.items() if not version)}
        self._released = releases.extensions_of(release) if release else None
        self._roots = {kind: re.sub(r"/v\d.*", "", url) for kind, url in cloud.account.endpoints.items()}
        if not isinstance(discovery, dict):
            discovery = {kind: discovery for kind in self._roots if kind != "identity"}
        self._discovery = discovery
        # Cinder wanted the project in its URLs until 3.67.
        self._projects_in_urls = _number(self._newest.get("block-storage") or "3.67") < (3, 67)
        self._projects = set()
        super().__init__(cloud)

    def _has_extension(self, alias):
        patterns = [pattern for name, pattern in releases.DEPENDANTS.items() if name in self._without]
        hidden = alias in self._without or any(re.match(pattern, alias) for pattern in patterns)
        return not hidden and (self._released is None or alias in self._released)

    def _lacking(self, service):
        if service == "network":
            return [each for alias, each in releases.EXTENSIONS.items() if not self._has_extension(alias)]
        newest = self._newest.get(service)
        features = releases.VERSIONED.get(service, {}).items()
        return [each for version, each in features if newest and _number(version) > _number(newest)]

    def _forward(self, upstream, method, target, headers, body):
        path, _, query = target.partition("?")
        url = upstream + path
        service = next((kind for kind, root in self._roots.items() if f"{url}/".startswith(f"{root}/")), None)
        below = re.sub(r"^/v\d[\d.]*", "", url.removeprefix(self._roots.get(service, ""))).rstrip("/")
        discovers = not below or (service == "network" and below.startswith("/extensions"))
        spoilt = self._discovery.get(service) if discovers else None
        if isinstance(spoilt, int) or spoilt == "garbage":
            return 200 if spoilt == "garbage" else spoilt, _HTML, b"<html><h1>This is a gateway.</h1></html>"
        if self._discovery.get(service) == ("boastful" if discovers else "modest"):
            return super()._forward(upstream, method, target, headers, body)

        lacking = self._lacking(service)
        fields = {name for each in lacking if re.match(each.on, below) for name in each.fields.split()}
        if self._lacks_path(service, below, lacking):
            # An action is unknown on an object that exists. Anything else is unknown from its start.
            unknown = below.rpartition("/")[2] if method == "PUT" and below.count("/") == 3 else below[1:]
            path = path.rstrip("/").removesuffix(unknown) + _UNKNOWN + unknown
        query = self._aged_query(service, query, fields)
        if body and fields:
            body = _edited(body, lambda document: self._rename(document, fields))
        headers, too_new = self._aged_headers(service, headers)
        sent = f"{path}?{query}".rstrip("?")
        status, headers, content = super()._forward(upstream, method, sent, headers, body)

        if status >= 400:
            if too_new or _UNKNOWN.encode() in sent.encode() + body:
                self.refused.append((status, method, target))
            content = content.replace(_UNKNOWN.encode(), b"")
            return status, headers, self._reworded(service, content, too_new) if too_new else content
        if edit := self._editor(service, below, fields):
            content = _edited(content, edit)
        if spoilt == "internal":
            content = re.sub(rb"https?://[\w.]+:\d+", _INTERNAL_HOST, content)
        return status, headers, content

    def _lacks_path(self, service, below, lacking):
        if service == "block-storage" and below and self._projects_in_urls:
            return below.split("/")[1] not in self._projects
        if service == "network" and below.startswith("/extensions/"):
            return not self._has_extension(below.removeprefix("/extensions/"))
        return any(re.match(each.paths, below) for each in lacking if below)

    def _aged_query(self, service, query, fields):
        """Services used to ignore a filter that they did not know, and answer with everything."""
        pairs = parse_qsl(query, keep_blank_values=True)
        unknown = {key for key, _ in pairs if re.sub(r"^not-(?=tags)|(?<=tags)-any$", "", key) in fields}
        if service == "network" and not self._has_extension("port-security-groups-filtering"):
            unknown |= {"security_groups"} & dict(pairs).keys()
        if not unknown:
            return query
        if service == "network" and self._has_extension("filter-validation"):
            return urlencode([(_UNKNOWN + key if key in unknown else key, value) for key, value in pairs])
        return urlencode([(key, value) for key, value in pairs if key not in unknown])

    def _aged_headers(self, service, headers):
        """Also the version that was asked for, if it is too new."""
        newest, too_new, aged = self._newest.get(service), None, dict(headers)
        for name, value in headers.items():
            if newest and service in _MICROVERSIONED and name.lower() in _VERSION_HEADERS:
                aged[name] = value = re.sub("latest", newest, value, flags=re.IGNORECASE)
                if (asked := re.search(r"(\d+)\.\d+", value)) and _number(asked[0]) > _number(newest):
                    aged[name], too_new = value.replace(asked[0], f"{asked[1]}.{_UNKNOWN_MINOR}"), asked[0]
        return aged, too_new

    def _reworded(self, service, content, asked):
        def aged(found):
            if found[0].endswith(_UNKNOWN_MINOR):
                return asked
            return min(found[0], self._newest[service], key=_number)

        return re.sub(r"\d+\.\d+", aged, content.decode()).encode()

    @staticmethod
    def _rename(document, fields):
        for each in _objects(document):
            for name in fields & each.keys():
                each[_UNKNOWN + name] = each.pop(name)

    def _editor(self, service, below, fields):
        """What changes a successful reply, if anything does."""

        def drop_fields(document):
            for each in _objects(document):
                for name in fields & each.keys() if "id" in each else ():
                    del each[name]

        def drop_extensions(document):
            listed = document["extensions"]
            document["extensions"] = [each for each in listed if self._has_extension(each["alias"])]

        if service == "identity":
            return self._age_catalog if below in ("/auth/tokens", "/auth/catalog") else None
        if not below:
            return (
                (lambda document: self._age_versions(service, document))
                if self._newest.get(service)
                else None
            )
        if (service, below) == ("network", "/extensions"):
            return drop_extensions
        return drop_fields if fields else None

    def _age_catalog(self, document):
        holder = document.get("token", document)
        if "catalog" not in holder:
            return
        project = holder.get("project", {}).get("id")
        self._projects.add(project)
        absent = self._without | ({"volumev3"} if "block-storage" in self._without else set())
        holder["catalog"] = [each for each in holder["catalog"] if each["type"] not in absent]
        for each in holder["catalog"]:
            if project and self._projects_in_urls and each["type"] in ("block-storage", "volumev3"):
                each["type"] = "volumev3"
                for endpoint in each["endpoints"]:
                    endpoint["url"] = re.sub(r"/v3.*", f"/v3/{project}", endpoint["url"])

    def _age_versions(self, service, document):
        newest = self._newest[service]
        offered = document.get("versions") or [document["version"]]
        if service in _MICROVERSIONED:
            for each in offered:
                if each.get("version"):
                    each["version"] = min(each["version"], newest, key=_number)
            return
        older = [each | {"status": "SUPPORTED"} for each in offered if _number(each["id"]) < _number(newest)]
        current = offered[0] | {"id": f"v{newest}", "status": "CURRENT"}
        document.update({"versions": [*older, current]} if "versions" in document else {"version": current})
