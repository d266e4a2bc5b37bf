from hearth.resources.aodh.base import COMMON, COMPARISON, Alarm
from hearth.resources.api import string


class PrometheusAlarm(Alarm):
    name = "OS::Aodh::PrometheusAlarm"
    summary = "An alarm on a value from the cloud's Prometheus."
    rule = "prometheus"
    properties = {"query": string("In PromQL.", required=True, update=True), **COMPARISON, **COMMON}
