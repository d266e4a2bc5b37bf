"""Aodh's alarms."""

from tests.simulation.kits import heat, octavia
from tests.simulation.kits.traits import Traits

_MEASURED = {"aggregation_method": "mean", "metric": "cpu", "resource_type": "instance"}


def alarms(d):
    hooks = None, ["http://hooks.invalid/a"], ["trust+https://hooks.invalid/b", "http://hooks.invalid/a"]
    policy = d.made.get("policy")
    common = {
        "alarm_actions": policy and d.pick("scales", None, *[[policy.attr("signal_url")]] * 2),
        "description": d.pick("description", None, "Hot", "Too hot"),
        "severity": d.pick("severity", None, "critical"),
        "ok_actions": d.pick("hooks", *hooks),
        "ok_queues": d.pick("queues", None, ["rest"]),
        "time_constraints": d.pick("hours", None, [{"name": "day", "start": "0 8 * * *", "duration": 60}]),
    }
    limit = {"threshold": d.pick("threshold", 1, 2.5), "comparison_operator": d.pick("operator", None, "gt")}
    query = d.pick("query", '{"=": {"server_group": "a"}}', '{"=":{"server_group":"b"}}')
    kind, rule = d.pick(
        "kind",
        ("GnocchiAggregationByResources", limit | _MEASURED | {"query": query}),
        ("GnocchiResources", limit | _MEASURED | {"resource_id": "one"}),
        ("GnocchiAggregationByMetrics", limit | {"aggregation_method": "max", "metrics": ["a", "b"]}),
        ("Prometheus", limit | {"query": "up"}),
        ("Event", {"query": d.pick("events", None, [{"field": "traits.state", "op": "eq", "value": "x"}])}),
    )
    d.add("alarm", f"Aodh::{kind}Alarm", **rule, **common)
    if d.maybe("composite"):
        rules = [{"type": "prometheus", "query": name, "threshold": 1} for name in ("up", "down")]
        joined = {"operator": d.pick("joined", "and", "or"), "rules": rules}
        d.add("composite", "Aodh::CompositeAlarm", composite_rule=joined)
    if pool := d.made.get("balancer pool"):
        named = {"stack": d.pick("stack", "shop", "store"), "autoscaling_group_id": d.pick("group", "a", "b")}
        d.add("members", "Aodh::LBMemberHealthAlarm", pool=pool, **named)


KITS = {alarms: Traits(likes=(heat.scaling_group, octavia.balancer))}
