"""Everything that a Stack needs in order to stand in for a live Heat stack. It only reads."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from hearth.cli.files.packing import to_yaml
from hearth.cli.heat import adoptions, stacks
from hearth.cli.heat.files import Relocation
from hearth.cli.heat.parameters import sort_out
from hearth.cli.terminal.output import itemized
from hearth.cloud.client import Service
from hearth.cloud.wire import Json
from hearth.engine.graph.examine import examine
from hearth.kube.status.summaries import filled
from hearth.query.errors import UserError
from hearth.template.data.errors import TemplateError
from hearth.template.data.limits import Limits
from hearth.template.files.bundle import Bundle
from hearth.template.library import Library

_TEMPLATE, _ENVIRONMENT = "template.yaml", "environment.yaml"
_GUARDS = ("hooks", "restricted_actions")


@dataclass(frozen=True)
class Supplied:
    """What Heat does not reveal, from the user."""

    parameters: Mapping[str, str] = field(default_factory=dict)
    readable_defaults: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, str] = field(default_factory=dict)
    """By the resource's path."""


@dataclass(frozen=True)
class Takeover:
    name: str
    id: str
    shown: Json
    """The stack as Heat shows it."""
    bundle: Bundle
    """Without the hidden parameters."""
    hidden: dict[str, str]
    resources: Json
    warnings: list[str]


async def prepare(
    heat: Service, found: Json, given: Supplied, limits: Limits, *, keep_urls: bool
) -> Takeover:
    """Of a stack that Heat has listed. Raises one `UserError` with all that stands in the way."""
    name, address = found["stack_name"], stacks.address_of(found)
    if not adoptions.is_sound(found["stack_status"]):
        raise UserError(
            f"The Heat stack {name} is {found['stack_status']}. Let Heat finish, or mend it there."
        )
    root, environment = await stacks.read(heat, address)
    warnings = []
    if environment.get("event_sinks"):
        warnings.append("event_sinks is left out. A Stack's events are Kubernetes events.")
    registry = _mappings(environment.get("resource_registry") or {}, warnings)

    moved = Relocation(await heat.get(f"{address}/files"), root.template, environment, keep_urls=keep_urls)
    bundle = Bundle(to_yaml(moved.rewritten(root.template)), moved.files(), template_name=_TEMPLATE)
    try:
        library = Library(bundle, limits, keep_going=True)
    except TemplateError as error:
        raise _refusal(name, [problem.line("error") for problem in error.problems]) from None
    sorted_out = sort_out(
        library, moved.rewritten(environment), root, given.parameters, given.readable_defaults
    )
    resources, unknown = await adoptions.gather(heat, root, given.values)
    if problems := [*adoptions.obstacles(root), *sorted_out.problems, *unknown]:
        raise _refusal(name, problems)

    sections = {"resource_registry": moved.rewritten(registry), "parameter_defaults": sorted_out.defaults}
    if sections := filled(sections):
        bundle = replace(bundle, environments=[to_yaml(sections)], environment_names=[_ENVIRONMENT])
    bundle, hidden = replace(bundle, parameters=sorted_out.plain), sorted_out.hidden
    whole = replace(bundle, parameters=sorted_out.plain | hidden, secret_parameters=frozenset(hidden))
    if errors := examine(whole, limits).errors:
        raise _refusal(name, [problem.line("error") for problem in errors])

    now = await stacks.show(heat, address)
    if any(now.get(key) != found.get(key) for key in ("stack_status", "updated_time")):
        raise UserError(f"The Heat stack {name} changed while it was read. Try again.")
    return Takeover(name, found["id"], now, bundle, hidden, resources, list(dict.fromkeys(warnings)))


def _mappings(registry: Json, warnings: list[str]) -> Json:
    """Without what Heat adds by itself: empty sections, and each nested template mapped to itself."""
    kept: Json = {}
    for key, value in registry.items():
        if key in _GUARDS:
            warnings.append(f"The environment's {key} are left out. Use the Stack's spec.approval.")
        elif isinstance(value, dict):
            kept |= filled({key: _mappings(value, warnings)})
        elif key not in (value, "base_url"):
            kept[key] = value
    return kept


def _refusal(name: str, problems: list[str]) -> UserError:
    return itemized(f"The Heat stack {name} cannot be taken over yet:", problems)
