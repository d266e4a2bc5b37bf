"""Software configs and deployments: those of stacks, and those that clients have made by themselves."""

from collections.abc import Iterator

from hearth.api.access.call import Call
from hearth.api.access.projects import is_label_value
from hearth.api.reading.finding import with_ledgers
from hearth.api.reading.found import Root
from hearth.api.reading.states import States
from hearth.cloud.wire import Json
from hearth.engine.model.record import Record
from hearth.kube.client.api import SECRETS
from hearth.kube.ledgers import kept
from hearth.kube.ledgers.kept import Kept
from hearth.kube.status.summaries import timestamp
from hearth.resources.heat.configs import ConfigType
from hearth.resources.signals.rounds import in_order
from hearth.resources.signals.software_deployment import SoftwareDeployment


async def kept_documents(call: Call, kind: Kept) -> list[Json]:
    if not call.namespace:
        return []
    listing = call.services.kube.each(SECRETS.path(call.namespace), kind.selector())
    found = [await kept.opened(secret, Json, call.limits.max_value_bytes) async for secret in listing]
    return [each for each in found if each]


async def kept_document(call: Call, kind: Kept, key: str) -> tuple[Json, Json] | None:
    """With the metadata of its Secret."""
    is_possible = call.namespace and is_label_value(key)
    secret = (
        await call.services.kube.get(SECRETS.path(call.namespace, kind.named(key))) if is_possible else None
    )
    document = await kept.opened(secret, Json, call.limits.max_value_bytes)
    return (document, secret["metadata"]) if secret and document else None


async def of_stack(root: Root, kind: Kept) -> list[Json]:
    """Their inputs may be secret, so a Stack that is managed elsewhere shows none."""
    view = await root.view()
    records = [each for each in view.records if each.physical_id and root.api]
    if kind is Kept.CONFIG:
        return [config for record in records for config in _configs(record)]
    states = States(view)
    return [_deployment(each, states) for each in records if isinstance(each.traits, SoftwareDeployment)]


async def offers_for(call: Call, server_id: str) -> list[Json]:
    """What a server is to apply, in order."""
    deployments = await kept_documents(call, Kept.DEPLOYMENT)
    offers = [each["offer"] for each in deployments if each["server_id"] == server_id]
    async for root in with_ledgers(call):
        records = (await root.view()).records if root.api else ()
        offers += [each.data["offer"] for each in records if each.about == server_id and "offer" in each.data]
    return in_order(offers)


def _configs(record: Record) -> Iterator[Json]:
    created = {"creation_time": timestamp(record.born_at or record.changed_at)}
    if isinstance(record.traits, ConfigType) and "config" in record.data:
        own = {
            "id": record.physical_id,
            "name": record.name,
            "group": record.data["group"],
            "config": record.data["config"],
        }
        yield (
            own
            | created
            | {
                key: record.props.get(key, usual)
                for key, usual in (("inputs", []), ("outputs", []), ("options", {}))
            }
        )
    elif isinstance(record.traits, SoftwareDeployment) and "offer" in record.data:
        yield record.data["offer"] | created


def _deployment(record: Record, states: States) -> Json:
    state = states.of(record.path, record)
    return {
        "id": record.physical_id,
        "server_id": record.about,
        "config_id": record.data.get("offer", {}).get("id") or record.props.get("config"),
        "action": state.action,
        "status": state.status,
        "status_reason": state.reason,
        "input_values": record.props.get("input_values", {}),
        "output_values": record.data.get("outputs"),
        "creation_time": timestamp(record.born_at or record.changed_at),
        "updated_time": timestamp(record.changed_at),
    }
