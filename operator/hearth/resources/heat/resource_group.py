from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count, islice
from typing import Any

from hearth.resources.api import Attribute, Handover, HeatResource, Json, integer, list_of, mapping, string
from hearth.resources.core.container import Container, Expansion, Inside, PastMembers, Site
from hearth.resources.heat import groups
from hearth.template.data.values import Unknown, Value, is_known
from hearth.template.evaluation.members import Member
from hearth.template.evaluation.scope import Scope


class ResourceGroup(Container):
    name = "OS::Heat::ResourceGroup"
    summary = "A number of resources with one definition, named 0, 1, 2 and so on."
    properties = {
        "count": integer("The number of members.", default=1, minimum=0, update=True),
        "index_var": string(
            "Text that stands for the member's name in its properties.", default="%index%", minimum=3
        ),
        "resource_def": mapping("What each member is.", groups.MEMBER_FIELDS, required=True, update=True),
        "removal_policies": list_of(
            "Members to take out. Others take their places, under new names.",
            mapping("", {"resource_list": list_of("Members, by name or by reference.", default=[])}),
            default=[],
            update=True,
        ),
        "removal_policies_mode": string(
            "Whether names removed earlier stay removed (append) or only those listed now (update).",
            default="append",
            allowed=("append", "update"),
            update=True,
        ),
    }
    update_policy = {
        "rolling_update": mapping("Paces a change to the members.", groups.ROLLING_FIELDS),
        "batch_create": mapping("Paces the first creation of the members.", groups.BATCH_FIELDS),
    }
    attributes = {
        "refs": Attribute("The members' ids, in order."),
        "refs_map": Attribute("The members' ids, by name."),
        "attributes": Attribute("One attribute of every member, by name. The attribute's name follows."),
        "removed_rsrc_list": Attribute("The names that are no longer used."),
    }

    def expand(self, site: Site) -> Expansion:
        props = site.props
        model = groups.model_member(site, "resource_def")
        shape = [props[name] for name in ("count", "index_var", "removal_policies", "removal_policies_mode")]
        if model is None or not is_known(shape):
            # One member stands for however many there will be, so that its definition is checked.
            sample = _scope(site, model, ["0"] if props["count"] else [])
            return Expansion(sample, site.data, tentative=True)

        removed = _removed(site)
        size = props["count"]
        site.reserve(size)

        def names(start: int, stop: int) -> Iterable[str]:
            return islice((name for name in map(str, count()) if name not in removed), start, stop)

        return Expansion(
            _scope(site, model, names(0, size)),
            {"removed": removed} if removed else {},
            batches=groups.batches_by_policy(site),
            spares=lambda extra: _scope(site, model, names(size, size + extra)),
        )

    async def from_heat(self, resource: HeatResource) -> Handover:
        removed = await resource.attribute("removed_rsrc_list")
        return Handover(resource.id, {"removed": dict.fromkeys(removed)} if removed else {})

    def recall(self, expansion: Expansion, members: PastMembers) -> Json:
        """A gap before a member that the count leaves no room for is a name that was removed."""
        removed, size = expansion.data.get("removed", {}), len(expansion.names)
        found = members.among(name for name in map(str, count()) if name not in removed)[:size]
        before = [name for name in map(str, range(int(found[-1]) if found else 0)) if name not in removed]
        gaps = sorted(set(before).difference(found), key=int)[: max(len(before) + 1 - size, 0)]
        return {"removed": removed | dict.fromkeys(gaps)} if gaps else expansion.data

    def read_attribute(self, inside: Inside, name: str, path: Sequence[Any]) -> Value:
        if name == "removed_rsrc_list":
            return Value(sorted(inside.expansion.data.get("removed", {})))
        return groups.read_group_attribute(inside, name, path)

    def attribute_names(self, expansion: Expansion) -> Sequence[str]:
        return [name for name in self.attributes if name != "attributes"]


def _removed(site: Site) -> dict[str, Any]:
    """The removed names, each with the reference that it had, by which the template may go on naming it."""
    before: dict[str, Any] = site.data.get("removed", {})
    removed = dict(before) if site.props["removal_policies_mode"] == "append" else {}
    listed = [entry for policy in site.props["removal_policies"] for entry in policy["resource_list"]]
    if not listed:
        return removed
    known = {**before, **site.references()}
    by_reference = {reference: name for name, reference in known.items() if isinstance(reference, str)}
    for entry in map(str, listed):
        if entry in by_reference and entry not in known:
            removed[by_reference[entry]] = entry
        elif entry in known or not site.created:
            removed[entry] = known.get(entry)
    return removed


def _scope(site: Site, model: Member | None, names: Iterable[str]) -> Scope:
    members = ((name, _member(model, site.props["index_var"], name)) for name in names) if model else ()
    return site.scope.group(site.name, members, site.identity)


def _member(model: Member, index_var: str | Unknown, name: str) -> Member:
    def indexed(data: Any) -> Any:
        if isinstance(data, str):
            return index_var if isinstance(index_var, Unknown) else data.replace(index_var, name)
        if isinstance(data, dict):
            return {key: indexed(item) for key, item in data.items()}
        return [indexed(item) for item in data] if isinstance(data, list) else data

    properties = {key: Value(indexed(value.data), value.secret) for key, value in model.properties.items()}
    return replace(model, properties=properties)
