"""Where a server's agent polls for its deployments: at the operator, or in a mailbox in Swift."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping

from hearth.cloud.services.swift import CONTAINERS
from hearth.resources.api import Context, Fault, Json, Props, Waiting, is_known, mapping, string
from hearth.resources.core.base import METADATA, Part
from hearth.resources.core.context import Peer, Peers
from hearth.resources.signals.rounds import deployments_of
from hearth.resources.swift import mailbox
from hearth.resources.swift.base import check_header, check_name

TRANSPORT, PLACE = "software_config_transport", "deployment_swift_data"
PROPERTIES = {
    TRANSPORT: string(
        "With POLL_TEMP_URL the guest polls Swift for its deployments, and with any other the operator.",
        default="POLL_SERVER_CFN",
        allowed=["POLL_SERVER_CFN", "POLL_SERVER_HEAT", "POLL_TEMP_URL", "ZAQAR_MESSAGE"],
        update=True,
    ),
    PLACE: mapping(
        "Where in Swift to keep its deployments, for POLL_TEMP_URL. By default in a container of its own.",
        {
            "container": string("The container, which is made if it is missing.", minimum=1),
            "object": string("The object. By default a generated name.", minimum=1),
        },
        default={},
        update=True,
    ),
}
_POLLED, _MOVING = "polled", "moving"
# Seconds. The agent polls twice a minute.
_TIME_TO_MOVE = 90.0


def uses_swift(props: Props) -> bool:
    return props.get(TRANSPORT) == "POLL_TEMP_URL"


def check(props: Props) -> Iterator[Fault]:
    if isinstance(place := props[PLACE], dict) and place:
        yield from check_name(place.get("container"), PLACE, "container")
        for name in place.values():
            yield from check_header(PLACE, name)
        if is_known(props[TRANSPORT]) and not uses_swift(props):
            yield Fault(f"{PLACE} takes effect only with the {TRANSPORT} POLL_TEMP_URL.", (PLACE,))


def parts(props: Props, *, optional: bool) -> Mapping[str, Part]:
    """A place that the template names is never `optional`."""
    place = props.get(PLACE) or {}
    wanted = mailbox.part(PLACE if place else TRANSPORT, place, optional=optional and not place)
    return wanted if uses_swift(props) else {}


def waits_for(props: Props, peers: Peers) -> Iterable[Peer]:
    name = props[PLACE].get("container") if isinstance(props.get(PLACE), dict) else None
    container = peers.behind(name, "swift_container") if name else None
    return [container] if container else []


def polls(server: Context) -> bool:
    return bool(server.signal_url or mailbox.of(server))


async def note_url(server: Context) -> None:
    """Before `agent_metadata` is given to a guest."""
    if (box := mailbox.of(server)) is None:
        server.data.pop(_POLLED, None)
    elif server.data.get(_POLLED, {}).get("mailbox") != box.id:
        server.data[_POLLED] = {"mailbox": box.id, "url": await mailbox.document_url(box)}


def agent_metadata(server: Context) -> Json:
    """The resource's `metadata` section. A collector of deployments takes its settings from here too."""
    document = dict(server.props.get(METADATA, {}))
    if url := server.data.get(_POLLED, {}).get("url") or server.signal_url:
        collector = {"collectors": ["request", "local"], "request": {"metadata_url": url}}
        document["os-collect-config"] = {**document.get("os-collect-config", {}), **collector}
        document["deployments"] = []
    return document


async def agent_settings(server: Context) -> Json:
    await note_url(server)
    settings: Json = agent_metadata(server).get("os-collect-config", {})
    return settings


def document(server: Context) -> Json:
    return agent_metadata(server) | {"deployments": deployments_of(server)}


async def publish(server: Context) -> None:
    """A server's deployments take turns, so that the last write has all their offers."""
    if box := mailbox.of(server):
        async with (await server.login()).shared((mailbox.KEY, box.id), asyncio.Lock):
            await note_url(server)
            await mailbox.publish(box, document(server))


async def update(server: Context) -> None:
    """A mailbox that is about to go tells the guest where to poll next, and stays until that can be read."""
    await note_url(server)
    await publish(server)
    told = []
    for box in map(server.sibling, server.former_parts.values() if polls(server) else ()):
        if box and box.type_name == mailbox.Mailbox.name and await CONTAINERS.get(await box.login(), box.id):
            await mailbox.publish(box, document(server))
            told.append(box.id)
    if not set(told).issubset(server.data.get(_MOVING, {}).get("from", ())):
        server.data[_MOVING] = {"from": told, "until": server.now() + _TIME_TO_MOVE}
    if told and (left := server.data[_MOVING]["until"] - server.now()) > 0:
        raise Waiting("Giving the guest time to learn where it polls next.", after=left, expected=True)
    server.data.pop(_MOVING, None)
