"""Tags and maps of text on servers, volumes and their kin. Clouds add keys of their own to the maps."""

import json
from collections.abc import Mapping
from typing import Any

from hearth.cloud.markers import is_marker_key, unmarked
from hearth.resources.api import Context, Fault, Json, Props

_FILLED_IN = "filled_in"


def as_text(values: Mapping[str, Any] | None) -> dict[str, str]:
    return {str(k): v if isinstance(v, str) else json.dumps(v) for k, v in (values or {}).items()}


def wanted_metadata(ctx: Context) -> dict[str, str]:
    return as_text(ctx.props.get("metadata"))


def wanted_tags(ctx: Context) -> list[str]:
    return sorted(set(ctx.props.get("tags", ())))


def note_filled_in(ctx: Context, found: Json) -> None:
    """Whatever else a new object carries came from the cloud, and is neither drift nor to be removed."""
    if keys := sorted((unmarked(found).get("metadata") or {}).keys() - wanted_metadata(ctx).keys()):
        ctx.data[_FILLED_IN] = keys


def split_metadata(ctx: Context, found: Json) -> tuple[dict[str, str], dict[str, str]]:
    """The object's metadata without the marker: what the template answers for, and what the cloud does."""
    clouds = set(ctx.data.get(_FILLED_IN, ())) - wanted_metadata(ctx).keys()
    present = unmarked(found).get("metadata") or {}
    return (
        {key: value for key, value in present.items() if key not in clouds},
        {key: value for key, value in present.items() if key in clouds},
    )


def reserved_keys(props: Props) -> list[Fault]:
    metadata = props.get("metadata")
    return [
        Fault(f"The metadata key {key} is Hearth's own.", ("metadata", key))
        for key in (metadata if isinstance(metadata, dict) else ())
        if is_marker_key(str(key))
    ]
