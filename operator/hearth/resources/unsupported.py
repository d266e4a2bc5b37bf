"""Heat's other types, so that a template with one is told what to do rather than that it is misspelt."""

from collections.abc import Iterator

_OUTSIDE = "Manage it outside the Stack, and pass what the template needs of it as a parameter."
_RETIRED = "Heat has retired it too, and makes nothing for it."
_ALARM = (
    "Use OS::Aodh::GnocchiAggregationByResourcesAlarm or a rule in Alertmanager, and point it at the "
    "signal_url of an OS::Heat::ScalingPolicy."
)

_REPLACED = {
    "OS::Glance::Image": "OS::Glance::WebImage",
    "OS::Heat::HARestarter": "the Stack's drift repair",
    **{
        f"OS::Neutron::{name}": f"OS::Octavia::{name}"
        for name in ("HealthMonitor", "LoadBalancer", "Pool", "PoolMember")
    },
}

# The start of the names, their ends, and the advice.
_OTHERS = (
    ("AWS::CloudWatch", "Alarm", _ALARM),
    ("AWS::RDS", "DBInstance", "Map it to a template of your own in the resource_registry."),
    (
        "OS::Aodh",
        "Alarm",
        "It judged Ceilometer's samples, which Aodh no longer can. "
        "Use OS::Aodh::GnocchiAggregationByResourcesAlarm or OS::Aodh::PrometheusAlarm.",
    ),
    ("OS::Aodh", "CombinationAlarm", f"{_RETIRED} Use OS::Aodh::CompositeAlarm."),
    ("OS::Blazar", "Host Lease", _OUTSIDE),
    ("OS::Designate", "Domain Record", f"{_RETIRED} Use OS::Designate::Zone and OS::Designate::RecordSet."),
    ("OS::Ironic", "Port", _OUTSIDE),
    ("OS::Magnum", "Bay", _RETIRED),
    ("OS::Magnum", "BayModel Cluster ClusterTemplate", _OUTSIDE),
    ("OS::Mistral", "CronTrigger ExternalResource Workflow", _OUTSIDE),
    ("OS::Monasca", "AlarmDefinition Notification", _RETIRED),
    (
        "OS::Neutron",
        "Firewall FirewallPolicy FirewallRule FlowClassifier L2Gateway L2GatewayConnection NetworkGateway "
        "PortChain PortPair PortPairGroup "
        "TaaS::TapFlow TaaS::TapService",
        _OUTSIDE,
    ),
    (
        "OS::Sahara",
        "Cluster ClusterTemplate DataSource ImageRegistry Job JobBinary NodeGroupTemplate",
        _RETIRED,
    ),
    ("OS::Senlin", "Cluster Node Policy Profile Receiver", "OS::Heat::AutoScalingGroup does similar work."),
    ("OS::Trove", "Cluster Instance", _OUTSIDE),
    ("OS::Vitrage", "Template", _RETIRED),
    ("OS::Zaqar", "MistralTrigger Queue SignedQueueURL Subscription", _OUTSIDE),
    ("OS::Zun", "Container", _OUTSIDE),
)


def _advice() -> Iterator[tuple[str, str]]:
    yield from ((name, f"Use {other} instead.") for name, other in _REPLACED.items())
    for start, ends, advice in _OTHERS:
        yield from ((f"{start}::{end}", advice) for end in ends.split())


UNSUPPORTED = dict(sorted(_advice()))
"""What to do instead, by type."""
