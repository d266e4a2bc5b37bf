from collections.abc import Iterable
from typing import Any

from hearth.cloud.services.octavia import HEALTH_MONITORS
from hearth.resources.api import Attribute, Json, Props, integer, string
from hearth.resources.octavia import base
from hearth.resources.octavia.child import ChildType

_METHODS = ("GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "OPTIONS", "CONNECT", "PATCH")


class HealthMonitor(ChildType):
    name = "OS::Octavia::HealthMonitor"
    summary = "Checks a pool's members, so that traffic goes only to those that answer."
    collection = HEALTH_MONITORS
    quota = "health_monitor"
    properties = {
        "pool": string("Its pool.", required=True, refers="pool"),
        "type": string(
            "How it checks.", required=True, allowed=("PING", "TCP", "HTTP", "HTTPS", "UDP-CONNECT")
        ),
        "delay": integer("Seconds between checks.", required=True, minimum=0, update=True),
        "timeout": integer("Seconds to wait for an answer.", required=True, minimum=0, update=True),
        "max_retries": integer(
            "How many checks in a row must pass for a member to be back.",
            required=True,
            minimum=1,
            maximum=10,
            update=True,
        ),
        "http_method": string("The method of an HTTP check.", allowed=_METHODS, update=True),
        "url_path": string("The path of an HTTP check.", update=True),
        "expected_codes": string(
            "The good statuses, such as 200,202 or 200-204.",
            update=True,
            spelling=lambda codes: sorted(codes.replace(" ", "").split(",")),
        ),
        "admin_state_up": base.ADMIN_STATE_UP,
        "tenant_id": base.TENANT_ID,
    }
    attributes = {"pools": Attribute("Its pool, in a list of maps with an id.", follows=("pool",))}
    listed_parents = ("pool",)
    cleared = {"http_method": "GET", "url_path": "/", "expected_codes": "200"}

    def exclusive(self, props: Props) -> Iterable[str]:
        yield f"monitor:{props['pool']}"

    def actual(self, found: Json, name: str, wanted: Any) -> Any:
        if name in self.cleared and found["type"] not in ("HTTP", "HTTPS") and wanted == self.cleared[name]:
            return wanted  # nothing to clear
        return super().actual(found, name, wanted)
