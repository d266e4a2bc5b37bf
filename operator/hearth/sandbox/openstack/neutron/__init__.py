"""Neutron. Importing a module registers its routes."""

from hearth.sandbox.openstack.neutron import (
    extensions,
    metering,
    port_forwardings,
    rbac,
    segments,
    trunks,
    vpn,
)

__all__ = ["extensions", "metering", "port_forwardings", "rbac", "segments", "trunks", "vpn"]
