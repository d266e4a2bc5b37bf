"""The resources of one scope, once its conditions have been applied."""

from dataclasses import dataclass, field
from typing import Any

from hearth.template.data.errors import Location, kind
from hearth.template.data.values import Unknown
from hearth.template.evaluation.inspection import Inspected, Inspection
from hearth.template.syntax.model import Template, WrittenResource

_POLICIES = ("Delete", "Retain", "Snapshot")


@dataclass(frozen=True, slots=True)
class Definition:
    name: str
    # As written. Scope.implementation applies the registry.
    type: str
    location: Location
    description: str
    # Siblings that it names or reads. Under an undecided condition, those of both branches.
    depends_on: tuple[str, ...]
    deletion_policy: str
    # What the template says, whatever its external_id. Unknown where that cannot be worked out.
    stated_policy: str | Unknown
    external_id: str | Unknown | None
    # False if its condition is undecided.
    certain: bool
    _template: Template = field(repr=False, compare=False)

    def locate(self, *keys: str | int) -> Location:
        """The place of a (nested) property, or the nearest one that encloses it."""
        key, path = self._template.dialect.key, self._template.resources[self.name].path
        # A group's member is not written out in the document.
        if not keys or path != (key("resources"), self.name):
            return self.location
        return self._template.locate(*path, key("properties"), *keys)


def define_resources(inspection: Inspection) -> dict[str, Definition]:
    context, template = inspection.context, inspection.context.template
    inspection.pay_for_template()
    truths: dict[str, bool | Unknown] = {}
    for name, resource in template.resources.items():
        truths[name] = True
        if "condition" in resource.fields:
            location = _place(template, resource, "condition")
            truths[name] = inspection.truth(resource.fields["condition"], location, Inspected(name))
        if truths[name] is False:
            context.disabled.add(name)
    definitions = {}
    for name, resource in template.resources.items():
        site = Inspected(name, certain=isinstance(truths[name], bool), enabled=truths[name] is not False)
        definition = _define(inspection, resource, site)
        if site.enabled:
            definitions[name] = definition
    return definitions


def _place(template: Template, resource: WrittenResource, key: str, *keys: Any) -> Location:
    return template.locate(*resource.path, template.dialect.key(key), *keys)


def _define(inspection: Inspection, resource: WrittenResource, site: Inspected) -> Definition:
    context, template, fields = inspection.context, inspection.context.template, resource.fields
    for index, other in enumerate(resource.depends_on if site.enabled else ()):
        if other not in template.resources:
            hint = template.hint("resource", other, template.resources)
            location = _place(template, resource, "depends_on", index)
            inspection.report(f"It depends on {other}, but there is no such resource.{hint}", location, site)
        elif other not in context.disabled:
            site.references[other] = None
    for node in (*resource.properties.values(), *(fields[key] for key in fields if key != "condition")):
        inspection.walk(node, resource.location, site)
    if site.enabled and resource.name in context.parameters:
        inspection.report("A resource cannot have the same name as a parameter.", resource.location, site)

    policy = _deletion_policy(inspection, resource, site)
    external_id = _external_id(inspection, resource, site) if site.enabled else None
    return Definition(
        resource.name,
        resource.type,
        resource.location,
        resource.description,
        () if external_id else tuple(site.references),
        "Retain" if external_id or isinstance(policy, Unknown) else policy,
        policy,
        external_id,
        site.certain,
        template,
    )


def _deletion_policy(inspection: Inspection, resource: WrittenResource, site: Inspected) -> str | Unknown:
    if "deletion_policy" not in resource.fields:
        return "Delete"
    template = inspection.context.template
    location = _place(template, resource, "deletion_policy")
    policy = inspection.constant(resource.fields["deletion_policy"], location, site, "The deletion policy")
    if policy is None:
        return "Delete"
    allowed = [*_POLICIES, *(map(str.lower, _POLICIES) if template.dialect.since("2016-10-14") else ())]
    if policy in allowed:
        return str(policy).capitalize()
    if isinstance(policy, Unknown):
        return policy
    inspection.report(f"The deletion policy must be one of {', '.join(allowed)}.", location, site)
    return "Retain"  # the answer that loses nothing


def _external_id(inspection: Inspection, resource: WrittenResource, site: Inspected) -> str | Unknown | None:
    if "external_id" not in resource.fields:
        return None
    location = _place(inspection.context.template, resource, "external_id")
    external_id: object = inspection.constant(resource.fields["external_id"], location, site, "external_id")
    if not isinstance(external_id, str | Unknown | None):
        inspection.report(f"external_id must be text, not {kind(external_id)}.", location, site)
        return None
    if external_id == "":
        inspection.report("external_id cannot be empty.", location, site)
    if external_id and resource.depends_on and not isinstance(external_id, Unknown):
        inspection.report("A resource with an external_id cannot have depends_on.", location, site)
    return external_id
