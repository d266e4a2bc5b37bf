"""What runs inside the servers: it signals wait conditions and answers deployments, again if need be."""

import asyncio
from contextlib import suppress
from urllib.parse import parse_qsl, urlsplit

from hearth.cloud.wire import Api, Request
from hearth.engine.ledger.store import Fenced, StoreUnavailable
from hearth.resources.catalog import native_name
from hearth.resources.core.outcomes import SignalRefused
from hearth.resources.signals.handles import RECEIVED, SWIFT_URL
from hearth.sandbox.openstack.core.faults import ReplyLost, ServiceDown

SIGNAL_URL = "http://operator.example/signals"
_SUCCESS = {"Status": "SUCCESS", "UniqueId": "1", "Reason": "", "Data": ""}
_NATIVE = ("OS::Heat::WaitConditionHandle", "OS::Heat::SwiftSignalHandle")


def answer(engine, ledger, cloud=None):
    """Given the `cloud`, a guest that was told a URL in Swift uses that."""
    for record in ledger:
        if record.data.get(RECEIVED) == {}:
            url, body = record.data.get(SWIFT_URL), {"id": 1} if record.type in _NATIVE else _SUCCESS
        elif "offer" in record.data and "answer" not in record.data:
            url, body = inputs_of(record.data["offer"]).get("deploy_signal_id"), {"deploy_status_code": 0}
        else:
            continue
        if cloud and "temp_url_sig" in (url or ""):
            with suppress(ServiceDown, ReplyLost):
                visit(cloud, "PUT", url, body)
        else:
            _send(engine, record, body)


def inputs_of(offer):
    return {each["name"]: each["value"] for each in offer["inputs"]}


def visit(cloud, method, url, body=None):
    """The simulated cloud's reply at a temporary URL."""
    parts = urlsplit(url)
    path = "/" + parts.path.split("/", 3)[3]
    return cloud.handle(Request(Api.OBJECT_STORE, method, path, dict(parse_qsl(parts.query)), body))


def raise_alarms(engine, ledger):
    for record in ledger:
        if native_name(record.type) == "OS::Heat::ScalingPolicy" and record.was_ready:
            _send(engine, record, {})


def _send(engine, record, body):
    async def send():
        with suppress(SignalRefused, StoreUnavailable, Fenced):
            await engine.inbox.signal(record, body)

    asyncio.get_running_loop().create_task(send())
