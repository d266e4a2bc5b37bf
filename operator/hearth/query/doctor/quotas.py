from hearth.resources.helpers.quotas import Quota, read_quotas

__all__ = ["Quota", "read_quotas"]
