"""The addresses that servers signal. A handle keeps what it is sent, for wait conditions to count."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar
from urllib.parse import unquote

from hearth.resources.api import Attribute, Context, Fault, Handover, HeatResource, Json, Props, string
from hearth.resources.core.base import LedgerType, Part, Signals
from hearth.resources.core.outcomes import SignalRefused
from hearth.resources.swift import mailbox
from hearth.resources.swift.uploads import UNREADABLE, uploads

SUCCESS, FAILURE = "SUCCESS", "FAILURE"
RECEIVED = "signals"
TRANSPORTS = ("CFN_SIGNAL", "TEMP_URL_SIGNAL", "HEAT_SIGNAL", "NO_SIGNAL", "ZAQAR_SIGNAL")
SWIFT_URL, UPLOADED_TO, REFUSED = "swift_url", "signals", "refused"
_MOST_BYTES = 256 * 1024
_MOST_UPLOADS = 5000


class HandleType(LedgerType):
    fields: ClassVar[tuple[str, str, str, str]]
    """How a signal spells its id, status, reason and data."""

    def signals(self, props: Props) -> Signals:
        return Signals.REQUIRED

    def complete(self, body: Json, number: int) -> Json:
        return body

    async def prepare(self, ctx: Context) -> None:
        ctx.data.setdefault(RECEIVED, {})
        if box := mailbox.of(ctx):
            ctx.data[SWIFT_URL] = await mailbox.url(box, UPLOADED_TO, "PUT")

    async def from_heat(self, resource: HeatResource) -> Handover:
        received = {
            signal_id: {name.lower(): value for name, value in signal.items()} | {"during": ""}
            for signal_id, signal in (await resource.metadata()).items()
        }
        return Handover(resource.id, {RECEIVED: received})

    async def adopt(self, ctx: Context, found: Json) -> None:
        await self.prepare(ctx)
        await self.collect(ctx)

    async def collect(self, ctx: Context) -> bool:
        """Take the signals that have been uploaded to Swift. True if there were new ones."""
        if not (url := ctx.data.get(SWIFT_URL)):
            return False
        known = set(ctx.data.get("taken", ()))
        count = len(known)
        async for stamp, body in uploads(await ctx.login(), *place_of(url), known):
            if len(known) >= _MOST_UPLOADS:
                break
            known.add(stamp)
            if stamp in ctx.data.setdefault("taken", []):  # by another wait condition, meanwhile
                continue
            ctx.data["taken"].append(stamp)
            try:
                if body is None:
                    raise SignalRefused(UNREADABLE)
                self.signal(ctx, body)
            except SignalRefused as refusal:
                ctx.data[REFUSED] = str(refusal)
        return len(known) > count

    def signal(self, ctx: Context, body: Json) -> str:
        received = dict(ctx.data.get(RECEIVED, {}))
        body = self.complete(body, len(received) + 1)
        if body.keys() != set(self.fields):
            raise SignalRefused(f"A signal has exactly the fields {', '.join(self.fields)}.")
        signal_id, status, reason, data = (body[name] for name in self.fields)
        if status not in (SUCCESS, FAILURE):
            raise SignalRefused(f"{self.fields[1]} must be {SUCCESS} or {FAILURE}.")
        received[str(signal_id)] = {"status": status, "reason": reason, "data": data, "during": ctx.revision}
        if len(json.dumps(received)) > _MOST_BYTES:
            raise SignalRefused(f"A handle keeps at most {_MOST_BYTES} bytes of signals.")
        ctx.data[RECEIVED] = received
        return f"Signal {str(signal_id)[:60]} says {status}."


def mailbox_part(prop: str) -> Mapping[str, Part]:
    return mailbox.part(prop, {"versions": True}, optional=True)


def place_of(url: str) -> tuple[str, str]:
    """The container and the object in a handle's temporary URL."""
    *_, container, name = f"/{url.partition('?')[0]}".split("/")
    return unquote(container), unquote(name)


class NativeHandle(HandleType):
    """Each field of a signal may be left out."""

    fields = "id", "status", "reason", "data"

    def complete(self, body: Json, number: int) -> Json:
        return {"id": number, "status": SUCCESS, "reason": f"Signal {number} received", "data": None} | body


class WaitConditionHandle(NativeHandle):
    name = "OS::Heat::WaitConditionHandle"
    summary = "An address that servers signal, for a wait condition."
    properties = {
        "signal_transport": string(
            "Signals always go to a URL that holds its own secret, so HEAT_SIGNAL and ZAQAR_SIGNAL, which "
            "need a login, are refused. With TEMP_URL_SIGNAL, the URL in `signal` is one in Swift.",
            default="TOKEN_SIGNAL",
            allowed=(*TRANSPORTS, "TOKEN_SIGNAL"),
        )
    }
    attributes = {
        "curl_cli": Attribute(
            "A curl command that signals success. Add --data-binary for more.", secret=True
        ),
        "endpoint": Attribute("The URL to POST a signal to.", secret=True),
        "token": Attribute("For the X-Auth-Token header, which may also be left out.", secret=True),
        "signal": Attribute("JSON text whose alarm_url is the URL.", secret=True),
    }

    def check(self, props: Props) -> Iterable[Fault]:
        if (transport := props["signal_transport"]) in ("HEAT_SIGNAL", "ZAQAR_SIGNAL"):
            yield Fault(
                f"signal_transport {transport} is not supported: use TOKEN_SIGNAL.", ("signal_transport",)
            )

    def relays(self, props: Props) -> bool:
        return props.get("signal_transport") == "TEMP_URL_SIGNAL"

    def signals(self, props: Props) -> Signals:
        return Signals.RELAYED if self.relays(props) else Signals.REQUIRED

    def parts(self, props: Props) -> Mapping[str, Part]:
        return mailbox_part("signal_transport") if self.relays(props) else {}

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        url = ctx.signal_url
        if name == "signal":
            return json.dumps({"alarm_url": ctx.data.get(SWIFT_URL, url)})
        token = url.rpartition("/")[2]
        headers = f"X-Auth-Token: {token}", "Content-Type: application/json", "Accept: application/json"
        curl = " ".join(["curl -i -X POST", *(f"-H '{header}'" for header in headers), url])
        return {"curl_cli": curl, "endpoint": url, "token": token}.get(name) if url else None


class CfnWaitConditionHandle(HandleType):
    name = "AWS::CloudFormation::WaitConditionHandle"
    summary = "An address that servers signal, for a wait condition. Its reference is the URL."
    fields = "UniqueId", "Status", "Reason", "Data"
    secret_reference = True

    def reference(self, ctx: Context) -> str:
        return ctx.signal_url


class UpdateWaitConditionHandle(CfnWaitConditionHandle):
    name = "OS::Heat::UpdateWaitConditionHandle"
    summary = "A CloudFormation handle that every update replaces, so that its wait condition waits again."

    def replaced_by_every_update(self, props: Props) -> bool:
        return True
