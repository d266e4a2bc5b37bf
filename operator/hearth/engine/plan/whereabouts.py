"""Where the resources of an itinerary are meant to be. Its graph is made offline, so that does not tell."""

from collections import defaultdict
from collections.abc import Iterable

from hearth.engine.graph.nodes import Graph, Node
from hearth.engine.model.record import Place, Record
from hearth.engine.model.report import Moved
from hearth.engine.plan.moves import refusal
from hearth.engine.runtime.context import Contexts
from hearth.resources.core.container import Container
from hearth.template.data.values import Unknown


async def place_for(contexts: Contexts, node: Node) -> Place | Unknown | None:
    place: Place | Unknown | None = None
    for each in reversed([*node.lineage()][1:]):
        if isinstance(each.type, Container) and (context := each.type.context(each.props)) is not None:
            place = await contexts.places.locate(context, place)
    return place


async def require_same_places(
    contexts: Contexts, graph: Graph, moving: Iterable[tuple[Record, str, Moved]]
) -> None:
    """Each record comes with its new path and its entry. A move must not end as a replacement elsewhere."""
    copies: defaultdict[tuple[str, Moved], list[Record]] = defaultdict(list)
    for record, path, move in moving:
        if record.in_cloud and record.may_exist and not (record.is_going or record.owner or record.external):
            copies[path, move].append(record)
    project_at, own = contexts.ledger.project_at, "the Stack's own region and project"
    for (path, move), records in copies.items():
        if path not in graph.nodes or isinstance(
            place := await place_for(contexts, graph.nodes[path]), Unknown
        ):
            continue
        if all(project_at(record.place) != project_at(place) for record in records):
            places = f"{records[-1].path} is in {records[-1].place or own}, and {path} in {place or own}"
            advice = "A move keeps the object where it is. Remove the entry to have it made anew there."
            raise refusal(move, f"{places}. {advice}")
