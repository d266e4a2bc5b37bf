"""Nova. Importing a module registers its routes."""

from hearth.sandbox.openstack.nova import actions, server_groups

__all__ = ["actions", "server_groups"]
