"""The transport to a real cloud."""

from hearth.cloud.http.transport import HttpTransport

__all__ = ["HttpTransport"]
