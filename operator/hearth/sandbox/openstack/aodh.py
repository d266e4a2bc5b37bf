"""Aodh. It keeps alarms and never judges them. A write replaces the whole alarm."""

import json
import re

from hearth.cloud.wire import Api, Json, Reply
from hearth.sandbox.openstack.core import REQUIRED, ApiCall, Field, Rejection, checks, public
from hearth.sandbox.openstack.core.collection import SimulatedCollection
from hearth.sandbox.openstack.core.rejections import Wording
from hearth.sandbox.openstack.core.services import simulate
from hearth.sandbox.openstack.core.versions import Offer

simulate(
    Api.ALARMING,
    Offer("/v2", "v2"),
    Wording(
        lambda refusal: {"error_message": {"faultcode": "Client", "faultstring": refusal.message}},
        {"error_message": {"code": 404, "title": "Not Found", "description": ""}},
    ),
    listed=["alarms"],
    quotas=["alarms"],
)

_BY_QUERY = "gnocchi_aggregation_by_resources_threshold"
_COMPARED = {"comparison_operator": "eq", "threshold": REQUIRED}
_MEASURED = _COMPARED | {"aggregation_method": REQUIRED, "evaluation_periods": 1, "granularity": 60}
_RULES: dict[str, Json] = {
    "composite": {},
    "event": {"event_type": "*", "query": []},
    "prometheus": _COMPARED | {"query": REQUIRED},
    "loadbalancer_member_health": dict.fromkeys(("pool_id", "stack_id", "autoscaling_group_id"), REQUIRED),
    "gnocchi_resources_threshold": _MEASURED
    | dict.fromkeys(("metric", "resource_id", "resource_type"), REQUIRED),
    "gnocchi_aggregation_by_metrics_threshold": _MEASURED | {"metrics": REQUIRED},
    _BY_QUERY: _MEASURED | dict.fromkeys(("metric", "query", "resource_type"), REQUIRED),
}
_ACTIONS = ("alarm_actions", "ok_actions", "insufficient_data_actions")
_SCHEMES = ("http", "https", "zaqar", "trust+http", "trust+https", "trust+zaqar", "trust+heat")
_FOR_ADMINS = ("log", "test")


class Alarms(SimulatedCollection):
    api = Api.ALARMING
    path, singular, plural = "/alarms", "alarm", "alarms"
    label, stored_in, quota = "Alarm", "alarms", "alarms"
    not_found = "{label} {id} not found"
    fields = {
        "name": Field(checks.text(65535), REQUIRED),
        "type": Field(checks.one_of(*_RULES), REQUIRED),
        "description": Field(checks.text(65535), ""),
        "enabled": Field(checks.boolean, True),
        "repeat_actions": Field(checks.boolean, False),
        "severity": Field(checks.one_of("low", "moderate", "critical"), "low"),
        "state": Field(checks.one_of("ok", "alarm", "insufficient data"), "insufficient data"),
        "time_constraints": Field(checks.list_of(checks.anything), []),
        **dict.fromkeys(_ACTIONS, Field(checks.list_of(checks.text(65535)), [])),
        **{f"{kind}_rule": Field(checks.anything) for kind in _RULES},
    }

    def read(self, call: ApiCall, verb: str) -> Json:
        sent: Json = self.defaults() | call.checked(self._body_check("create", 0), call.body)
        kind = sent["type"]
        if [name for name in sent if name.endswith("_rule")] != [f"{kind}_rule"]:
            raise Rejection(400, f"{kind}_rule must be set for {kind} type alarm")
        rule = sent[f"{kind}_rule"] = _RULES[kind] | sent[f"{kind}_rule"]
        if missing := [name for name, value in rule.items() if value is REQUIRED]:
            raise Rejection(400, f"Invalid input for field/attribute {missing[0]}. Mandatory field missing.")
        for action in (action for name in _ACTIONS for action in sent[name]):
            if (scheme := action.partition(":")[0]) not in (*_SCHEMES, *_FOR_ADMINS):
                raise Rejection(400, f"Unsupported action {action}")
            if scheme in _FOR_ADMINS and not call.user.admin:
                raise Rejection(401, f"You are not authorized to create action: {action}")
        sent |= {name: [re.sub(r"://(?=\?|$)", ":", action) for action in sent[name]] for name in _ACTIONS}
        if kind == _BY_QUERY:
            query, own = call.checked(json.loads, rule["query"]), call.user.project_id
            rule["query"] = json.dumps({"and": [{"=": {"created_by_project_id": own}}, query]})
        return sent | {"description": sent["description"] or f"{kind} alarm rule"}

    def change(self, call: ApiCall, row: Json, changes: Json) -> None:
        del row[f"{row['type']}_rule"]

    def view(self, call: ApiCall, row: Json) -> Json:
        return {"alarm_id" if name == "id" else name: value for name, value in public(row).items()}

    def body(self, call: ApiCall, verb: str, row: Json) -> Json:
        return self.view(call, row)

    def over_quota(self, limit: int) -> Rejection:
        return Rejection(403, "Alarm quota exceeded for this user and project")

    def index(self, call: ApiCall, *parent_id: str) -> Reply:
        asked = call.user.admin and call.param("q.field") == "project_id" and call.param("q.value")
        rows = self.table(call.world).find("project_id", asked or call.user.project_id)
        return Reply(200, [self.view(call, row) for row in rows][: int(call.param("limit") or len(rows))])


ALARMS = Alarms()
