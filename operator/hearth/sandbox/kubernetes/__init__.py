"""A real Kubernetes control plane on loopback, without containers or root."""

from hearth.sandbox.kubernetes.control_plane import ControlPlane
from hearth.sandbox.kubernetes.errors import ApiError, SandboxError
from hearth.sandbox.kubernetes.programs import is_fetched, program

__all__ = ["ApiError", "ControlPlane", "SandboxError", "is_fetched", "program"]
