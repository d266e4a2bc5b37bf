"""nova-compute with a hypervisor that runs nothing: python -m lab_nova.

Nova loads drivers only from its own package, so this one is put there before Nova starts.
"""

import io
from collections.abc import Callable
from typing import Any

# It chooses the concurrency library, which must happen before the rest of Nova is imported.
from nova.cmd import compute
from nova.image import glance
from nova.virt import fake


class LabDriver(fake.FakeDriverWithoutFakeNodes):
    def attach_interface(self, context: Any, instance: Any, image_meta: Any, vif: Any) -> None:
        """Nova's own fake remembers the ports of a deleted server, and never attaches them again."""
        self._interfaces.pop(vif["id"], None)
        super().attach_interface(context, instance, image_meta, vif)

    def snapshot(self, context: Any, instance: Any, image_id: str, update_task_state: Callable) -> None:
        """Upload a blank disk, since Nova's own fake leaves the image queued for ever."""
        super().snapshot(context, instance, image_id, update_task_state)
        formats = {"disk_format": "raw", "container_format": "bare"}
        glance.API().update(context, image_id, formats, io.BytesIO(bytes(2**20)), purge_props=False)


if __name__ == "__main__":
    fake.LabDriver = LabDriver
    compute.main()
