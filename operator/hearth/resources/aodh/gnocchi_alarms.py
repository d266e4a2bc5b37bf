"""Alarms on the measures that Gnocchi keeps."""

import json
from contextlib import suppress
from typing import Any

from hearth.resources.aodh.base import COMMON, COMPARISON, Alarm
from hearth.resources.api import Json, Props, integer, list_of, string

_MEASURES = {
    "aggregation_method": string("How measures become one value, such as mean or rate:mean.", update=True),
    "granularity": integer("The seconds in a period. The metric must be kept at that step.", update=True),
    "evaluation_periods": integer("How many periods in a row must cross the threshold.", update=True),
    **COMPARISON,
    **COMMON,
}
_METRIC = {
    "metric": string("The metric's name, such as cpu.", required=True, update=True),
    "resource_type": string("Gnocchi's type of resource, such as instance.", required=True, update=True),
}


class GnocchiResourcesAlarm(Alarm):
    name = "OS::Aodh::GnocchiResourcesAlarm"
    summary = "An alarm on one metric of one resource."
    rule = "gnocchi_resources_threshold"
    properties = {
        "resource_id": string("The resource, such as a server.", required=True, update=True),
        **_METRIC,
        **_MEASURES,
    }


class GnocchiAggregationByMetricsAlarm(Alarm):
    name = "OS::Aodh::GnocchiAggregationByMetricsAlarm"
    summary = "An alarm on several metrics taken together."
    rule = "gnocchi_aggregation_by_metrics_threshold"
    properties = {"metrics": list_of("Their ids.", required=True, update=True), **_MEASURES}


class GnocchiAggregationByResourcesAlarm(Alarm):
    name = "OS::Aodh::GnocchiAggregationByResourcesAlarm"
    summary = "An alarm on one metric of all the resources that a query finds, such as a group's servers."
    rule = "gnocchi_aggregation_by_resources_threshold"
    properties = {
        "query": string("A search of Gnocchi's, as JSON.", required=True, update=True),
        **_METRIC,
        **_MEASURES,
    }

    def rule_in(self, found: Json, props: Props) -> Json:
        rule = super().rule_in(found, props)
        with suppress(KeyError, ValueError):
            if _is_narrowed(json.loads(rule["query"]), json.loads(props["query"])):
                rule["query"] = props["query"]
        return rule


def _is_narrowed(query: Any, wanted: Any) -> bool:
    """At each write, Aodh puts one more condition around a query, to keep it to the project's resources."""
    while query != wanted:
        match query:
            case {"and": [condition, inner]} if "created_by_project_id" in json.dumps(condition):
                query = inner
            case _:
                return False
    return True
