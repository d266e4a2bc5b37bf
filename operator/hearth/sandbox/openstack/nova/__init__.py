"""Nova. Importing a module registers its routes."""

from hearth.sandbox.openstack.nova import actions, aggregates, server_groups

__all__ = ["actions", "aggregates", "server_groups"]
