"""The transport to a real cloud. Only this package imports keystoneauth, openstacksdk and urllib3."""

from hearth.cloud.http.transport import HttpTransport

__all__ = ["HttpTransport"]
