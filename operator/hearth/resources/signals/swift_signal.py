"""A wait condition and its handle for guests that can reach Swift, and need not reach the operator."""

import shlex
from collections.abc import Mapping
from typing import Any

from hearth.cloud.services.swift import SWIFT
from hearth.resources.api import Attribute, Blocked, Context, Handover, HeatResource, Json, Props, Reason
from hearth.resources.core.base import Part, Signals
from hearth.resources.core.schema import integer, string
from hearth.resources.signals.handles import SWIFT_URL, UPLOADED_TO, NativeHandle, mailbox_part, place_of
from hearth.resources.signals.wait_condition import WaitCondition


class SwiftSignalHandle(NativeHandle):
    name = "OS::Heat::SwiftSignalHandle"
    summary = "A temporary URL in Swift that servers signal, for a SwiftSignal. Its reference is the URL."
    needs = [SWIFT]
    attributes = {
        "curl_cli": Attribute(
            "A curl command that signals success. Add --data-binary for more.", secret=True
        ),
        "endpoint": Attribute("The URL to PUT a signal to.", secret=True),
        "token": Attribute("Always empty, since the URL needs none."),
    }
    secret_reference = True

    def signals(self, props: Props) -> Signals:
        return Signals.OPTIONAL  # for `hearth signal`

    def parts(self, props: Props) -> Mapping[str, Part]:
        return mailbox_part("")

    def complete(self, body: Json, number: int) -> Json:
        return {name: value for name, value in super().complete(body, number).items() if name in self.fields}

    def reference(self, ctx: Context) -> str:
        return str(ctx.data.get(SWIFT_URL, ""))

    async def from_heat(self, resource: HeatResource) -> Handover:
        """Its guests know Heat's URL, so that is kept. Heat's container is only ever read."""
        return Handover(resource.id, {SWIFT_URL: await resource.attribute("endpoint")})

    async def adopt(self, ctx: Context, found: Json) -> None:
        await super().adopt(ctx, found)
        if not ctx.data.get(SWIFT_URL):
            raise Blocked(Reason.REJECTED, f"An {self.name} is adopted only by `hearth import-heat`.")

    async def attribute(self, ctx: Context, found: Json, name: str) -> Any:
        url = self.reference(ctx)
        return {"curl_cli": f"curl -i -X PUT {shlex.quote(url)}", "endpoint": url, "token": ""}.get(name)


class SwiftSignal(WaitCondition):
    name = "OS::Heat::SwiftSignal"
    summary = "Waits for signals that servers send to a SwiftSignalHandle."
    needs = [SWIFT]
    properties = {
        "handle": string("The URL of the handle that takes the signals.", required=True),
        "timeout": WaitCondition.properties["timeout"],
        "count": integer("How many signals of success.", default=1, minimum=1, maximum=1000),
    }

    def signals(self, props: Props) -> Signals:
        return Signals.OPTIONAL

    def about(self, props: Props) -> str:
        """The handle's mailbox. In a URL that Heat made, the object has the handle's id."""
        container, name = place_of(str(props.get("handle", "")))
        return container if name == UPLOADED_TO else name
