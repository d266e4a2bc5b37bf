import uuid
from contextlib import contextmanager

from tests.support.compute import ByHand

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIOMqqnkVzrm0SdG6UOoqKLsabgH5C9okWi0dh2l9GKJl"


@contextmanager
def values(cloud):
    hand = ByHand(cloud)
    try:
        volume = hand.volume()
        yield {
            "key": KEY,
            "image_id": uuid.uuid4(),
            "volume": volume,
            "snapshot": hand.make("snapshot", "available", volume_id=volume),
            "backup": hand.make("backup", "available", volume_id=volume),
        }
    finally:
        hand.clear()
