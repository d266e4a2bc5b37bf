"""A stack's environments as the one that Heat would have made of them."""

from hearth.cloud.wire import Json
from hearth.template.data.limits import Limits
from hearth.template.files.bundle import Bundle
from hearth.template.files.documents import read_document
from hearth.template.library import Library


def environment_of(bundle: Bundle, limits: Limits, library: Library | None = None) -> Json:
    """Without its parameters. Raises `TemplateError`."""
    merged = (library or Library(bundle, limits)).environment
    registry: Json = {"resources": {}}
    for text in bundle.environments:
        registry |= (read_document(text, "environment", limits).data or {}).get("resource_registry") or {}
    return {
        "resource_registry": registry,
        "parameter_defaults": {name: each.data for name, each in merged.defaults.items()},
        "encrypted_param_names": sorted(merged.encrypted),
    }


def whole_environment(bundle: Bundle, limits: Limits) -> Json:
    library = Library(bundle, limits)
    parameters = {name: each.data for name, each in library.environment.parameters.items()} | dict(
        bundle.parameters
    )
    return environment_of(bundle, limits, library) | {"parameters": parameters, "event_sinks": []}
