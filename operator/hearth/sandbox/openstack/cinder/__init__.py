"""Cinder. Importing a module registers its routes."""

from hearth.sandbox.openstack.cinder import backups, snapshots, volume_actions

__all__ = ["backups", "snapshots", "volume_actions"]
