"""Cinder. Importing a module registers its routes."""

from hearth.sandbox.openstack.cinder import backups, snapshots, type_extras, volume_actions

__all__ = ["backups", "snapshots", "type_extras", "volume_actions"]
