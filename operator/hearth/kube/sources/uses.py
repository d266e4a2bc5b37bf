"""The values that a Stack has taken from other Stacks' outputs, and whether those have changed since."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from hearth.cloud.wire import Json
from hearth.engine.model.goals import digest
from hearth.engine.model.record import StoredOutput
from hearth.kube import names
from hearth.kube.ledgers.secrets import Use


def secret_key(output: str) -> str:
    return re.sub(r"[^-._a-zA-Z0-9]", "_", output)


def secret_text(value: Any) -> bytes:
    return value.encode(errors="replace") if isinstance(value, str) else msgspec.json.encode(value)


def source_of(secret: Json) -> str:
    """The Stack whose outputs Secret this is, or empty."""
    metadata = secret["metadata"]
    owners = metadata.get("ownerReferences") or () if names.OUTPUTS_OF in metadata.get("labels", {}) else ()
    return next((str(owner["name"]) for owner in owners if owner["kind"] == names.KIND), "")


def step_into(data: Any, step: str | int) -> Any:
    """Raises `LookupError`."""
    try:
        return data[int(step)] if isinstance(data, list) else dict.__getitem__(data, str(step))
    except (TypeError, ValueError):
        raise LookupError(step) from None


def short_digest(data: Any) -> str:
    return digest(data)[:16]


def are_current(uses: Iterable[Use], outputs: Mapping[str, StoredOutput]) -> bool:
    """Whether these outputs would give each of the values again."""
    values = {name: output.value for name, output in outputs.items() if not output.error}
    by_key = {secret_key(name): value for name, value in values.items()}

    def is_current(use: Use) -> bool:
        data = secret_text(by_key[use.output]).decode() if use.from_secret else values[use.output]
        for step in use.path:
            data = step_into(data, step)
        return short_digest(data) == use.digest

    try:
        return all(map(is_current, set(uses)))
    except LookupError:
        return False


def on_the_way(before: Sequence[Use], wanted: Sequence[Use]) -> tuple[Use, ...]:
    """What a Stack uses from the start of an update to its end."""
    merged = {_origin(use): use for use in before}
    for use in wanted:
        if merged.setdefault(_origin(use), use) != use:
            merged[_origin(use)] = moving(use)
    return tuple(merged.values())


def moving(use: Use) -> Use:
    return msgspec.structs.replace(use, moving=True)


def _origin(use: Use) -> object:
    return use.stack, use.output, use.path, use.from_secret
