"""Keypairs, which belong to a user and not to a project."""

import base64
import hashlib
from random import Random

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import ApiCall, Rejection, checks, route

_SINCE = {"type": 2, "user_id": 10}


def _owner(call: ApiCall, named: str | None) -> str:
    if call.minor >= _SINCE["user_id"] and named not in (None, call.user.id):
        call.require_admin("os_compute_api:os-keypairs")
        return str(named)
    return call.user.id


def find_keypair(call: ApiCall, name: str) -> Json | None:
    return call.world.keypairs.get(f"{_owner(call, call.param('user_id'))}/{name.lower()}")


def _get(call: ApiCall, name: str) -> Json:
    if (keypair := find_keypair(call, name)) is None:
        raise Rejection(404, f"Keypair {name} not found for user {call.user.id}")
    return keypair


def _view(call: ApiCall, keypair: Json, *more: str) -> Json:
    names = ("name", "public_key", "fingerprint", *more, *(("type",) if call.minor >= 2 else ()))
    return {name: keypair[name] for name in names}


def _generate(random: Random) -> tuple[str, str]:
    """Ed25519 where Nova makes RSA, because it is quick and can be drawn from the seed."""
    key = Ed25519PrivateKey.from_private_bytes(random.randbytes(32))
    pem, ssh = serialization.Encoding.PEM, serialization.Encoding.OpenSSH
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    public = key.public_key().public_bytes(ssh, serialization.PublicFormat.OpenSSH)
    return private.decode(), f"{public.decode()} Generated-by-Nova"


def _fingerprint(public_key: str) -> str:
    try:
        serialization.load_ssh_public_key(public_key.encode())
        blob = base64.b64decode(public_key.split()[1])
    except Exception:  # The library raises several unrelated classes for a bad key.
        raise Rejection(400, "Keypair data is invalid: failed to generate fingerprint") from None
    return hashlib.md5(blob, usedforsecurity=False).digest().hex(":")


@route(Api.COMPUTE, "POST", "/os-keypairs")
def create(call: ApiCall) -> Reply:
    world, modern = call.world, call.minor >= 92
    name = checks.text(pattern=r"[\w @.-]+" if modern else r"[\w -]+")
    fields = {
        "name": name,
        "public_key": checks.text(65535),
        "type": checks.one_of("ssh"),
        "user_id": checks.string,
    }
    sent = call.fields("keypair", fields, ("name", "public_key") if modern else ("name",), _SINCE)
    owner, secret = _owner(call, sent.get("user_id")), {}
    if 0 <= world.quota(call.user.project_id, "key_pairs") <= world.keypairs.count("user_id", owner):
        raise Rejection(403, "Quota exceeded, too many key pairs.")
    if "public_key" not in sent:
        secret["private_key"], sent["public_key"] = _generate(world.random)
    keypair = sent | {"id": f"{owner}/{sent['name'].lower()}", "user_id": owner, "type": "ssh"}
    keypair |= {"fingerprint": _fingerprint(sent["public_key"]), "created_at": world.stamp(".000000")}
    if world.keypairs.get(keypair["id"]):
        raise Rejection(409, f"Key pair '{sent['name']}' already exists.")
    world.keypairs.add(keypair | {"_serial": world.serial()})
    return Reply(201 if call.minor >= 2 else 200, {"keypair": _view(call, keypair, "user_id") | secret})


@route(Api.COMPUTE, "GET", "/os-keypairs")
def index(call: ApiCall) -> Reply:
    rows = sorted(
        call.world.keypairs.find("user_id", _owner(call, call.param("user_id"))), key=lambda k: k["id"]
    )
    return Reply(200, {"keypairs": [{"keypair": _view(call, keypair)} for keypair in rows]})


@route(Api.COMPUTE, "GET", "/os-keypairs/*")
def show(call: ApiCall, name: str) -> Reply:
    keypair = _get(call, name)
    shown = _view(call, keypair, "user_id", "created_at") | {"id": keypair["_serial"], "deleted": False}
    return Reply(200, {"keypair": shown | {"deleted_at": None, "updated_at": None}})


@route(Api.COMPUTE, "DELETE", "/os-keypairs/*")
def delete(call: ApiCall, name: str) -> Reply:
    call.world.keypairs.remove(_get(call, name))
    return Reply(204 if call.minor >= 2 else 202)
