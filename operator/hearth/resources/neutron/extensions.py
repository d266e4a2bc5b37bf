"""Neutron's extensions. Nearly every field beyond the plainest comes with one, and a cloud may lack any."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from hearth.cloud.errors import Lacking
from hearth.resources.api import Api, Blocked, Feature, Reason, Refused


def extension(alias: str) -> Feature:
    return Feature(Api.NETWORK, alias)


ROUTERS = extension("router")
DESCRIPTIONS = extension("standard-attr-description")
TAGS = extension("standard-attr-tag")
QOS = extension("qos")
DNS = extension("dns-integration")
BINDING = extension("binding")
PORT_SECURITY = extension("port-security")
SECURITY_GROUPS = extension("security-group")
EXTERNAL_NETWORKS = extension("external-net")
PROVIDER_NETWORKS = extension("provider")

BY_FIELD = {
    **dict.fromkeys(("binding:host_id", "binding:profile"), BINDING),
    **{
        f"provider:{name}": PROVIDER_NETWORKS
        for name in ("network_type", "physical_network", "segmentation_id")
    },
    "description": DESCRIPTIONS,
    "extra_dhcp_opts": extension("extra_dhcp_opt"),
    "mtu": extension("net-mtu-writable"),
    "qos_policy_id": QOS,
    "router:external": EXTERNAL_NETWORKS,
    "service_types": extension("subnet-service-types"),
}
"""For the fields that templates commonly put in `value_specs`."""

_UNKNOWN_FIELDS = re.compile(r"Unrecognized attribute\(s\) '(.*)'")


def unknown_fields(refusal: Refused) -> list[str]:
    unknown = _UNKNOWN_FIELDS.search(refusal.detail)
    return unknown[1].split(", ") if unknown else []


@contextmanager
def naming_what_lacks(needs: Mapping[str, Feature]) -> Iterator[None]:
    """For a cloud whose list of extensions is hidden or wrong. `needs` has each field's extension."""
    try:
        yield
    except Refused as refusal:
        for field in unknown_fields(refusal):
            if field in needs:
                message = Lacking(needs[field]).needed_by(f"The field {field}")
                raise Blocked(Reason.REJECTED, message) from refusal
        raise
