"""Gives a stack the means to act once its creator's token has expired."""

from contextlib import suppress

from hearth.api.access.call import Call
from hearth.api.errors import forbidden
from hearth.cloud.errors import CloudError, CredentialsInvalid, Unavailable, classify
from hearth.cloud.http.delegation import revoke_trust
from hearth.cloud.wire import Api, Json, Request
from hearth.kube import names
from hearth.kube.client.api import SECRETS, secret_data
from hearth.kube.client.errors import KubeError
from hearth.kube.ledgers.kept import Kept, belonging
from hearth.kube.objects.stack import Stack

REGISTERED = "hearth-api-credentials"
"""The Secret that an admin can give a project, for callers who cannot make a trust."""


async def delegate(call: Call, namespace: str, stack_id: str, object_name: str) -> Json:
    """The Stack's `cloudCredentialsRef`. The trust is made with the caller's token, which is not kept."""
    services, caller = call.services, call.caller
    trust = {
        "trustor_user_id": caller.access.user_id,
        "trustee_user_id": (await services.user.identify()).user_id,
        "project_id": caller.project_id,
        "impersonation": True,
        "roles": [{"id": role} for role in caller.access.role_ids or ()],
    }
    transport = services.user.holding(caller.access)
    reply = await transport.send(Request(Api.IDENTITY, "POST", "/OS-TRUST/trusts", body={"trust": trust}))
    if reply.status == 201:
        trust_id = reply.body["trust"]["id"]
        secret = belonging(Kept.TRUST, trust_id.encode(), stack_id, object_name)
        try:
            await services.kube.create(SECRETS.path(namespace), secret)
        except KubeError:
            with suppress(CloudError):
                await revoke_trust(transport, trust_id)
            raise
        return {"secretName": secret["metadata"]["name"]}
    error = classify(Api.IDENTITY, reply)
    if isinstance(error, Unavailable):
        raise error
    if await services.kube.metadata(SECRETS.path(namespace, REGISTERED)):
        return {"secretName": REGISTERED}
    raise forbidden(
        f"A stack acts through a trust, and Keystone makes none for this token: {error.detail} Log in with a "
        f"password, or have an admin put the project's credentials in the Secret {REGISTERED}."
    )


async def renewal(call: Call, stack: Stack, stack_id: str) -> Json:
    """The change to its spec that replaces a dead trust with one of the caller's."""
    name, user = stack.spec.cloud_credentials_ref.secret_name, call.services.user
    if not name.startswith(Kept.TRUST.named("")) or stack.namespace != await call.services.projects.namespace(
        call.caller.project_id
    ):
        return {}
    secret = await call.services.kube.get(SECRETS.path(stack.namespace, name))
    trust_id = secret_data(secret or {}).get(names.TRUST_KEY, b"").decode(errors="replace")
    with suppress(CredentialsInvalid):
        if trust_id:
            await user.acting_as(user.credentials_for(trust_id, call.caller.project_id)).identify()
            return {}
    return {"cloudCredentialsRef": await delegate(call, stack.namespace, stack_id, stack.name)}
