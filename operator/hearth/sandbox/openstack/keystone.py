"""Keystone: logging in, tokens, the catalog, trusts and application credentials."""

from typing import Any

from hearth.cloud.wire import OPERATOR_APIS, Api, Json, Reply
from hearth.sandbox.openstack.core import ApiCall, Rejection, World, checks, route
from hearth.sandbox.openstack.core.versions import OFFERS
from hearth.sandbox.openstack.core.world import REGION, User

_DOMAIN = {"id": "default", "name": "Default"}


def unauthorized() -> Rejection:
    return Rejection(401, "The request you have made requires authentication.")


def log_in(world: World, body: Any) -> Reply:
    try:
        identity, scope = body["auth"]["identity"], body["auth"].get("scope")
        (method,) = identity["methods"]
        user = _authenticate(world, method, identity[method])
        if scope and "OS-TRUST:trust" in scope:
            if not (trust := world.trusts.get(scope["OS-TRUST:trust"]["id"])) or trust["trustee"] != user.id:
                raise unauthorized()
            user = world.users[trust["user"]]
        elif scope and (
            method != "password" or not _names(scope.get("project", {}), world.projects.rows[user.project_id])
        ):
            raise unauthorized()
        project = world.projects.rows[user.project_id]
    except (KeyError, TypeError, ValueError, AttributeError):
        raise Rejection(400, "Invalid input for field 'auth'.") from None
    lifetime = world.faults.timings.token
    token = world.tokens.add({"id": world.hex_id(), "user": user.name, "expires": world.time + lifetime})
    shown: Json = {"methods": [method], "user": {"id": user.id, "name": user.name, "domain": _DOMAIN}}
    shown |= {"issued_at": world.stamp(".000000Z"), "expires_at": world.stamp(".000000Z", ahead=lifetime)}
    if scope or method != "password":
        roles = ("reader", "member", "admin") if user.admin else ("reader", "member")
        shown |= {"project": {"id": project["id"], "name": project["name"], "domain": _DOMAIN}}
        shown |= {"roles": [{"id": role, "name": role} for role in roles], "catalog": _catalog(world, user)}
    token["shown"] = shown
    return Reply(201, {"token": shown}, {"x-subject-token": token["id"]})


@route(Api.IDENTITY, "GET", "/auth/tokens")
def validate(call: ApiCall) -> Reply:
    if not token_user(call.world, token_id := call.headers.get("x-subject-token", "")):
        raise Rejection(404, "Could not recognize the token.")
    return Reply(200, {"token": call.world.tokens.rows[token_id]["shown"]})


@route(Api.IDENTITY, "POST", "/OS-TRUST/trusts")
def add_trust(call: ApiCall) -> Reply:
    trust = {"id": call.world.hex_id(), "project_id": call.user.project_id}
    call.world.trusts.add(trust | {"user": call.user.name, "trustee": call.body["trust"]["trustee_user_id"]})
    return Reply(201, {"trust": trust})


@route(Api.IDENTITY, "GET", "/OS-TRUST/trusts")
def list_trusts(call: ApiCall) -> Reply:
    return Reply(
        200, {"trusts": [{"id": each["id"]} for each in call.world.trusts.find("user", call.user.name)]}
    )


@route(Api.IDENTITY, "DELETE", "/OS-TRUST/trusts/*")
def delete_trust(call: ApiCall, trust_id: str) -> Reply:
    call.world.trusts.remove(call.owned(call.world.trusts, trust_id, "Trust"))
    return Reply(204)


def token_user(world: World, token_id: str) -> str | None:
    token = world.tokens.get(token_id)
    return token["user"] if token and world.time < token["expires"] else None


def _names(reference: Json, row: Json) -> bool:
    if "id" in reference:
        return bool(reference["id"] == row["id"])
    return "name" in reference and reference["name"] == row["name"] and _names(reference["domain"], _DOMAIN)


def _authenticate(world: World, method: str, proof: Json) -> User:
    users = [u for u in world.users.values() if _names(proof.get("user", {}), {"id": u.id, "name": u.name})]
    if method == "password" and users and users[0].password == proof["user"]["password"]:
        return users[0]
    if method == "token" and (name := token_user(world, proof["id"])):
        return world.users[name]
    if method == "application_credential":
        for credential in world.application_credentials.find("secret", proof["secret"]):
            owner = world.users[credential["user"]]
            named = proof.get("name") == credential["name"] and owner in users
            if credential["secret"] == proof["secret"] and (proof.get("id") == credential["id"] or named):
                return owner
    raise unauthorized()


def _catalog(world: World, user: User) -> list[Json]:
    entries = []
    for api in OPERATOR_APIS:
        url = world.url(api) if OFFERS[api].prefix_in_catalog else world.origins[api]
        url = world.account_url(user.project_id) if api is Api.OBJECT_STORE else url
        where = {"url": url, "region": REGION, "region_id": REGION}
        endpoints = [{"id": f"{api}-{face}", "interface": face, **where} for face in ("public", "internal")]
        if api not in world.faults.absent:
            entries.append(
                {"id": api, "type": api, "name": api.label.split()[0].lower(), "endpoints": endpoints}
            )
    return entries


@route(Api.IDENTITY, "GET", "/auth/catalog")
def own_catalog(call: ApiCall) -> Reply:
    world = call.world
    added = [
        {"type": service["type"], "endpoints": world.endpoints.find("service_id", service["id"])}
        for service in world.services.rows.values()
    ]
    return Reply(200, {"catalog": [*_catalog(world, call.user), *added]})


@route(Api.IDENTITY, "GET", "/auth/projects")
def own_projects(call: ApiCall) -> Reply:
    return Reply(
        200, {"projects": call.world.projects.find("id", call.user.project_id), "links": {"next": None}}
    )


@route(Api.IDENTITY, "POST", "/users/*/application_credentials")
def add_credential(call: ApiCall, user_id: str) -> Reply:
    world, fields = call.world, dict.fromkeys(("name", "description", "secret"), checks.string)
    sent = call.fields("application_credential", fields, ("name",))
    if user_id != call.user.id:
        raise Rejection(403, "Cannot create an application credential for another user.")
    credential = {"id": world.hex_id(), "secret": world.hex_id(), "project_id": call.user.project_id, **sent}
    world.application_credentials.add(credential | {"user": call.user.name})
    return Reply(201, {"application_credential": credential})


@route(Api.IDENTITY, "DELETE", "/users/*/application_credentials/*")
def delete_credential(call: ApiCall, _user_id: str, credential_id: str) -> Reply:
    credentials = call.world.application_credentials
    credentials.remove(call.owned(credentials, credential_id, "Application Credential"))
    revoke_tokens(call.world, call.user.name)
    return Reply(204)


def revoke_tokens(world: World, user: str) -> None:
    for token in world.tokens.find("user", user):
        world.tokens.remove(token)
