"""Reads a case's objects without Hearth's code, and puts them in a form that two projects can share."""

import json
import re
from dataclasses import dataclass
from urllib.parse import quote

from hearth.cloud.markers import unmarked
from hearth.resources.catalog import find_type
from hearth.template.syntax.registry import Registry
from tests.resources.table.cases import type_name
from tests.support.waiting import eventually

_HISTORY = {"revision_number", "links", "operating_status", "hostId", "etag", "date", "last-modified"}
_HISTORY |= {"x-trans-id", "x-openstack-request-id", "x-timestamp", "standard_attr_id"}
# Cinder has limits for each volume type, and other tests make and delete types.
_LIMIT_BY_TYPE = re.compile("(volumes|snapshots|gigabytes)_(?!attached)")
_DRAWN = {
    "<time>": r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.:+Z]*",
    "<id>": r"[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}",
    "<mac>": r"fa:16:3e(:[0-9a-f]{2}){3}",
    "<address>": r"\b(\d+(\.\d+){3}|fd00:[0-9a-f:]+)(?![\d/:a-f])",
}


def declared(row):
    """None for a nested template."""
    return find_type(Registry.of({}).follow(type_name(row), "")[0])


def has_object(row):
    return row["at"] != "nowhere" if "at" in row else bool(getattr(declared(row), "collection", None))


def read(cloud, case, ids):
    """By row, the objects that exist."""
    rows = {name: row for name, row in case.rows.items() if has_object(row)}

    def at_rest():
        found = {name: _read(cloud, case.admin, row, ids | {"": ids[name]}) for name, row in rows.items()}
        objects = {name: each for name, each in found.items() if each is not None}
        assert not [name for name, each in objects.items() if _is_busy(each)]
        return [objects]

    return eventually(at_rest)[0]


def _is_busy(found):
    """As Octavia and Designate say it."""
    return "PENDING_" in str(found.get("provisioning_status")) or found.get("status") == "PENDING"


def _read(cloud, admin, row, ids):
    if "at" in row:
        api, path, version = [*row["at"].split(), None][:3]
    else:
        collection = declared(row).collection
        api, path, version = collection.api.value, f"{collection.path}/@", collection.version
    path = re.sub(r"@(\w*)", lambda name: quote(ids[name[1]].rpartition("/")[2]), path)
    reply = cloud.call(api, "GET", path, microversion=version, admin=admin)
    if reply.status == 404:
        return None
    assert reply.status < 300, f"GET {api} {path} gave {reply.status}: {reply.body}"
    if not isinstance(reply.body, dict):  # Swift says it all in headers
        return dict(reply.headers)
    first, *others = (value for key, value in reply.body.items() if key != "links")
    is_wrapped = others in ([], [first])  # Manila gives a share type under two keys
    return first if isinstance(first, dict) and is_wrapped else reply.body


@dataclass
class Picture:
    """What one engine has built, at one moment."""

    case: object
    stack_name: str
    ids: dict
    objects: dict
    outputs: dict

    def fields(self, name):
        return self._general(self.objects.get(name, {"exists": False}))

    def general_outputs(self):
        return self._general(self.outputs)

    def _general(self, value):
        """Without markers, empty values, order, and whatever the cloud or the engine draws at random."""
        if isinstance(value, dict):
            value = {key: item for key, item in value.items() if not _LIMIT_BY_TYPE.match(str(key))}
            given = (
                (key, item) for key, item in unmarked(value).items() if not self._is_drawn_vlan(key, item)
            )
            items = ((self._text(key), self._general(item)) for key, item in given)
            kept = ((key, item) for key, item in items if key not in _HISTORY and "hearth-" not in key)
            return {key: item for key, item in kept if item not in (None, "", [], {}, "<time>")}
        if isinstance(value, list):
            return sorted(map(self._general, value), key=lambda item: json.dumps(item, sort_keys=True))
        if value == self.case.values["number"]:
            return "$number"
        return self._text(value) if isinstance(value, str) else value

    def _is_drawn_vlan(self, key, value):
        return key == "provider:segmentation_id" and value != self.case.values["number"]

    def _text(self, text):
        text = re.sub(f"{self.stack_name}-([\\w-]+?)-[a-z0-9]{{12}}", r"<stack>-\1", text)
        names = [
            (value, f"@{name}")
            for name, value in sorted(self.ids.items())
            if has_object(self.case.rows[name])
        ]
        # Where Heat has a URL for an id, Hearth has its last part.
        names = [(value.rpartition("/")[2] if "://" in value else value, name) for value, name in names]
        names += [(str(value), f"${name}") for name, value in self.case.values.items()]
        for value, name in (*names, (self.stack_name, "<stack>")):
            text = text.replace(value, name) if len(value) > 4 else text
        written = str(self.case.rows).lower()
        for word, pattern in _DRAWN.items():
            text = re.sub(pattern, lambda it, word=word: it[0] if f"{it[0]}'" in written else word, text)
        return text


def differences(ours, theirs, names):
    """Each field in which two pictures of these rows differ, unless the row says that it may."""
    for name in names:
        mine, other = ours.fields(name), theirs.fields(name)
        for key in sorted((mine.keys() | other.keys()) - ours.case.rows[name].get("unlike_heat", {}).keys()):
            if mine.get(key) != other.get(key):
                yield f"{name}.{key} is {mine.get(key)!r}, not {other.get(key)!r}"
