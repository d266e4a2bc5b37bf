"""Neutron. Importing a module registers its routes."""

from hearth.sandbox.openstack.neutron import extensions, floating_ips, rbac, routers, trunks

__all__ = ["extensions", "floating_ips", "rbac", "routers", "trunks"]
