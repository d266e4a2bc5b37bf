"""What a snapshot holds of a Stack, and how far going back to one has got."""

import json
from collections.abc import Callable, Iterable
from typing import Any

from msgspec import Struct

from hearth.engine.model.record import Record
from hearth.engine.model.states import Stage

COPIES = "copies"
"""The output of `snapshot_template`: a list of `Copy`."""


class Copy(Struct, frozen=True, array_like=True):
    """`source` is the id of the object that it was taken of."""

    path: str
    type: str
    source: str
    id: str


def snapshot_template(records: Iterable[Record], shown: Callable[[str], str]) -> tuple[str, list[str]]:
    """The template of the copies, and the paths with data that it leaves out. `shown` masks a path."""
    resources: dict[str, Any] = {}
    copies, left_out = [], []
    for record in records:
        if record.stage is not Stage.READY or record.external or record.container or record.copy_of:
            continue
        path, kind = shown(record.path), record.traits.copied_by(record.props)
        if kind and not record.place:
            name = f"{len(resources)}-{path.replace('/', '-')[-100:]}"
            resources[name] = {"type": kind, "properties": {"source": record.physical_id}}
            copies.append([path, record.type, record.physical_id, {"get_resource": name}])
        elif kind or (record.traits.holds_data(record.props) and not record.traits.restores):
            left_out.append(path)
    template = {
        "heat_template_version": "2021-04-16",
        "resources": resources,
        "outputs": {COPIES: {"value": copies}},
    }
    return json.dumps(template, indent=1), left_out
