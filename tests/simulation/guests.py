"""What runs inside the servers: it signals wait conditions and answers deployments, again if need be."""

import asyncio
from contextlib import suppress

from hearth.engine.ledger.store import Fenced, StoreUnavailable
from hearth.resources.core.outcomes import SignalRefused
from hearth.resources.signals.handles import RECEIVED

SIGNAL_URL = "http://operator.example/signals"
_SUCCESS = {"Status": "SUCCESS", "UniqueId": "1", "Reason": "", "Data": ""}


def answer(engine, ledger):
    for record in ledger:
        if record.data.get(RECEIVED) == {}:
            _send(engine, record, {} if record.type == "OS::Heat::WaitConditionHandle" else _SUCCESS)
        elif "offer" in record.data and "answer" not in record.data:
            _send(engine, record, {"deploy_status_code": 0})


def raise_alarms(engine, ledger):
    for record in ledger:
        if record.type == "OS::Heat::ScalingPolicy" and record.was_ready:
            _send(engine, record, {})


def _send(engine, record, body):
    async def send():
        with suppress(SignalRefused, StoreUnavailable, Fenced):
            await engine.inbox.signal(record, body)

    asyncio.get_running_loop().create_task(send())
