"""Barbican. Objects show a URL and no id, and nothing keeps one from being deleted. No key is real."""

import base64
from datetime import UTC, datetime
from functools import partial
from operator import itemgetter
from typing import Any

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Mishap, Rejection, checks, public, route
from hearth.sandbox.openstack.core.collection import SimulatedCollection, serves
from hearth.sandbox.openstack.core.paging import PAGING, from_offset
from hearth.sandbox.openstack.core.rejections import Wording
from hearth.sandbox.openstack.core.services import simulate
from hearth.sandbox.openstack.core.versions import Offer

_QUOTAS = ("secrets", "containers", "orders")
simulate(
    Api.KEY_MANAGER,
    Offer("/v1", "v1"),
    Wording(
        lambda refusal: {"code": refusal.status, "title": refusal.kind, "description": refusal.message},
        {"code": 404, "title": "Not Found", "description": ""},
    ),
    listed=["secrets", "secret_containers", "secret_orders"],
    quotas=_QUOTAS,
)

_TEXT = Field(checks.optional(checks.string), None)
_BINARY = "application/octet-stream"
_ROLES = {
    "rsa": {"public_key", "private_key", "private_key_passphrase"},
    "certificate": {"certificate", "private_key", "private_key_passphrase", "intermediates"},
}


def _expiration(call: ApiCall, text: str | None) -> str | None:
    """In UTC and to the second, as it is stored."""
    if not text:
        return None
    moment = call.checked(datetime.fromisoformat, text.strip(), "expiration")
    moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    if moment.timestamp() <= call.world.time:
        raise Rejection(400, "'expiration' is before current time. Invalid property: 'expiration'")
    return str(moment.strftime("%Y-%m-%dT%H:%M:%S"))


class BarbicanCollection(SimulatedCollection):
    api = Api.KEY_MANAGER
    not_found = "{label} not found."
    not_filters = PAGING | {"offset"}
    order = staticmethod(itemgetter("_serial"))
    verbs = dict.fromkeys(("list", "show", "create", "delete"), 0)

    def url(self, call: ApiCall, row_id: str) -> str:
        return call.world.url(self.api, f"{self.path}/{row_id}")

    def read(self, call: ApiCall, verb: str) -> Json:
        sent: Json = call.checked(self._body_check(verb, call.minor), call.body)
        return sent

    def new_row(self, call: ApiCall, sent: Json) -> Json:
        own = {"status": "ACTIVE", "created": call.world.stamp(""), "creator_id": call.user.id}
        return super().new_row(call, sent) | own

    def view(self, call: ApiCall, row: Json) -> Json:
        shown = {
            name: value for name, value in public(row).items() if name not in ("id", "project_id", "metadata")
        }
        return shown | {f"{self.singular}_ref": self.url(call, row["id"])}

    def body(self, call: ApiCall, verb: str, row: Json) -> Json:
        return (
            {f"{self.singular}_ref": self.url(call, row["id"])} if verb == "create" else self.view(call, row)
        )

    def over_quota(self, limit: int) -> Rejection:
        return Rejection(403, f"Quota reached for project. Only {limit} {self.quota} are allowed.")

    def index(self, call: ApiCall, *parent_id: str) -> Reply:
        rows = [row for row in self.select(call) if row["project_id"] == call.user.project_id]
        call.query.setdefault("limit", ["10"])
        page = [self.view(call, row) for row in from_offset(call, rows, self.order)]
        return Reply(200, {self.plural: page, "total": len(rows)})


class Secrets(BarbicanCollection):
    path, singular, plural = "/secrets", "secret", "secrets"
    label, stored_in, quota = "Secret", "secrets", "secrets"
    fields = {
        **dict.fromkeys(("name", "algorithm", "mode", "expiration"), _TEXT),
        **dict.fromkeys(("payload_content_type", "payload_content_encoding"), _TEXT),
        "bit_length": Field(checks.integer(1), None),
        "secret_type": Field(checks.string, "opaque"),
        "payload": Field(checks.text(20_000, 1), None),
    }

    def visible(self, call: ApiCall, row: Json) -> bool:
        return call.owns(row) and (row["expiration"] or "9") > call.world.stamp("")

    def prepare(self, call: ApiCall, row: Json) -> None:
        payload, kind = row.pop("payload"), row.pop("payload_content_type")
        is_encoded = row.pop("payload_content_encoding")
        if bool(payload) != bool(kind) or bool(is_encoded) != (kind == _BINARY):
            raise Rejection(400, "Provided object does not match schema 'Secret': 'payload_content_type'")
        row.update(metadata={}, _consumers=[], expiration=_expiration(call, row["expiration"]))
        row["name"] = (row["name"] or "").strip() or None
        if payload:
            plain = call.checked(base64.b64decode, payload) if is_encoded else payload.strip().encode()
            row.update(content_types={"default": kind}, _payload=plain.hex())

    def release(self, call: ApiCall, row: Json) -> None:
        for container in CONTAINERS.table(call.world).rows.values():
            container["_secrets"] = {
                name: held for name, held in container["_secrets"].items() if held != row["id"]
            }

    @serves("GET", "/*/payload")
    def payload(self, call: ApiCall, row_id: str) -> Reply:
        row = self.get(call, row_id)
        if "_payload" not in row:
            raise Rejection(404, "Not Found. Sorry but your secret has no payload.")
        if call.headers.get("accept", "application/json") == "application/json":
            raise Rejection(406, "Secret payload retrieval issue seen - Wrong payload content-type.")
        return Reply(200, bytes.fromhex(row["_payload"]))

    @serves("GET", "/*/metadata")
    def metadata(self, call: ApiCall, row_id: str) -> Reply:
        return Reply(200, {"metadata": self.get(call, row_id)["metadata"]})

    @serves("PUT", "/*/metadata")
    def replace_metadata(self, call: ApiCall, row_id: str) -> Reply:
        metadata = call.read("metadata", checks.mapping(str.lower, checks.string))
        self.save(call.world, self.get(call, row_id), {"metadata": metadata})
        return Reply(201, {"metadata_ref": self.url(call, f"{row_id}/metadata")})

    @serves("GET", "/*/consumers")
    def consumers(self, call: ApiCall, row_id: str) -> Reply:
        consumers = self.get(call, row_id)["_consumers"]
        return Reply(200, {"consumers": consumers, "total": len(consumers)})

    @serves("POST", "/*/consumers")
    def add_consumer(self, call: ApiCall, row_id: str) -> Reply:
        self.get(call, row_id)["_consumers"].append(call.body)
        return self.show(call, row_id)

    @serves("DELETE", "/*/consumers")
    def remove_consumer(self, call: ApiCall, row_id: str) -> Reply:
        row = self.get(call, row_id)
        row["_consumers"] = [each for each in row["_consumers"] if each != call.body]
        return self.show(call, row_id)


class Containers(BarbicanCollection):
    path, singular, plural = "/containers", "container", "containers"
    label, stored_in, quota = "Secrets container", "secret_containers", "containers"
    fields = {
        "name": _TEXT,
        "type": Field(checks.one_of("generic", *_ROLES), REQUIRED),
        "secret_refs": Field(
            checks.list_of(checks.record(dict.fromkeys(("name", "secret_ref"), checks.string))), []
        ),
    }

    def prepare(self, call: ApiCall, row: Json) -> None:
        held = {each["name"]: each["secret_ref"] for each in row.pop("secret_refs")}
        roles = _ROLES.get(row["type"])
        needed = {"certificate"} if row["type"] == "certificate" else {"public_key", "private_key"}
        if roles and held and not needed <= held.keys() <= roles:
            raise Rejection(400, "Provided object does not match schema 'Container': 'secret_refs'")
        row.update(consumers=[], _secrets={})
        for name, reference in held.items():
            if not reference.startswith(SECRETS.url(call, "")):
                raise Rejection(400, "Provided field value is not supported")
            if not (secret := SECRETS.table(call.world).get(reference.rpartition("/")[2])):
                raise Rejection(404, f"Secret provided for '{name}' doesn't exist.")
            row["_secrets"][name] = secret["id"]

    def view(self, call: ApiCall, row: Json) -> Json:
        held = [
            {"name": name, "secret_ref": SECRETS.url(call, each)} for name, each in row["_secrets"].items()
        ]
        return super().view(call, row) | {"secret_refs": held}


class Orders(BarbicanCollection):
    path, singular, plural = "/orders", "order", "orders"
    label, stored_in, quota = "Order", "secret_orders", "orders"
    statuses = {"create": 202, "delete": 204}
    fields = {
        "type": Field(checks.one_of("key", "asymmetric"), REQUIRED),
        "meta": Field(checks.mapping(), REQUIRED),
    }

    def prepare(self, call: ApiCall, row: Json) -> None:
        meta = row["meta"]
        if not (meta.get("algorithm") and meta.get("bit_length")) or meta["bit_length"] % 8:
            raise Rejection(400, "Provided object does not match schema 'Order': 'meta'")
        meta.update(name=meta.get("name"), expiration=_expiration(call, meta.get("expiration")))
        row["status"] = "PENDING"
        call.world.after(call.world.faults.timings.order, partial(self._fill, call, row))

    def view(self, call: ApiCall, row: Json) -> Json:
        kind = SECRETS if row["type"] == "key" else CONTAINERS
        made = {f"{kind.singular}_ref": kind.url(call, row["_made"])} if "_made" in row else {}
        return super().view(call, row) | made

    def _fill(self, call: ApiCall, row: Json) -> None:
        """A worker that has begun goes on, even if the order is deleted meanwhile."""
        meta, world = row["meta"], call.world
        algorithms = ("aes", "des", "3des") if row["type"] == "key" else ("rsa", "dsa")
        if meta["algorithm"].lower() not in algorithms or world.faults.strikes(Mishap.ORDER_FAILS):
            row.update(status="ERROR", error_status_code=400, error_reason="Supported plugin not found.")
            return

        def store(collection: BarbicanCollection, **fields: Any) -> str:
            made = collection.new_row(call, {"_part_of": row["id"], "name": meta["name"], **fields})
            made = {
                name: value for name, value in made.items() if not name.startswith(("payload", "secret_refs"))
            }
            return str(collection.table(world).add(made)["id"])

        def secret(kind: str) -> str:
            asked = {name: meta.get(name) for name in ("algorithm", "bit_length", "mode", "expiration")}
            payload = {
                "_payload": f"simulated {kind} key".encode().hex(),
                "content_types": {"default": _BINARY},
            }
            return store(SECRETS, secret_type=kind, metadata={}, _consumers=[], **asked, **payload)

        if row["type"] == "key":
            row.update(status="ACTIVE", _made=secret("symmetric"))
            return
        held = {"public_key": secret("public"), "private_key": secret("private")}
        held |= {"private_key_passphrase": secret("passphrase")} if meta.get("passphrase") else {}
        row.update(status="ACTIVE", _made=store(CONTAINERS, type="rsa", consumers=[], _secrets=held))


SECRETS, CONTAINERS, ORDERS = Secrets(), Containers(), Orders()


@route(Api.KEY_MANAGER, "GET", "/quotas")
def _quotas(call: ApiCall) -> Reply:
    return Reply(200, {"quotas": {name: call.world.quota(call.user.project_id, name) for name in _QUOTAS}})
