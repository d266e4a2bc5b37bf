"""When a kit is drawn, and with which others."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Traits:
    needs: tuple = ()
    likes: tuple = ()
    """Kits that often come along, because it can use what they make."""
    admin: bool = False
    weight: int = 1
    """More for a kit whose objects change in several slow steps."""
