"""Octavia. Importing a module registers its routes."""

from hearth.sandbox.openstack.octavia import l7, offerings, pools

__all__ = ["l7", "offerings", "pools"]
