"""`hearth graph`: the edges that the ledger holds, which are the ones that a delete follows.

Nodes get made-up ids, so that a name is only ever text inside a quoted label.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Annotated, Literal

import typer

from hearth.cli.terminal.connecting import NameArgument, connected
from hearth.cli.terminal.output import one_line, print_json, say
from hearth.engine.model.record import Record
from hearth.query.cluster import ClusterAccess
from hearth.query.outline import BLOCKED, MISSING, QUEUED, OutlineItem, outline
from hearth.query.view import read_view

_MOST_ARROWS = 2000
_FILLS = {"ready": "#c8e6c9", BLOCKED: "#ef9a9a", QUEUED: "#e0e0e0", "busy": "#fff59d"}
# Mermaid reads HTML, Markdown and icon names even inside quotes.
_MERMAID_SYNTAX = re.compile(r"(?<![^\W_])_|_(?![^\W_])|(?<!:):(?!:)|(?<![a-z])[-.]|[^\w :./-]")


@connected
async def command(
    cluster: ClusterAccess,
    name: NameArgument,
    output: Annotated[
        Literal["mermaid", "dot", "json"], typer.Option("--output", "-o", "--format", help="The notation.")
    ] = "mermaid",
) -> None:
    """Print a Stack's dependency graph, coloured by state. An arrow points at what a resource needs."""
    view = await read_view(cluster, name)
    root = outline(view)
    arrows_between = _arrows(root, view.junctions)
    ids = {item: f"n{number}" for number, item in enumerate(root.walk())}
    edges = [(ids[start], ids[end]) for start, end in arrows_between]
    if output == "json":
        nodes = [
            {"node": node, "path": item.path, "type": item.type, "state": item.state, "id": item.id}
            for item, node in ids.items()
        ]
        print_json({"nodes": nodes, "edges": [{"from": start, "to": end} for start, end in edges]})
    elif output == "dot":
        head = ["digraph stack {", '  node [shape=box, style="rounded,filled"];']
        say("\n".join([*head, *_dot(root, ids, "  "), *(f"  {a} -> {b};" for a, b in edges), "}"]))
    else:
        classes = (f"  classDef {state} fill:{fill},color:#000" for state, fill in _FILLS.items())
        arrows = (f"  {start} --> {end}" for start, end in edges)
        say("\n".join(["flowchart TD", *_mermaid(root, ids, "  "), *arrows, *classes]))


def _arrows(root: OutlineItem, junctions: Sequence[Record]) -> list[tuple[OutlineItem, OutlineItem]]:
    """Where they would be too many, the lists that resources share are added to `root` and drawn as nodes."""
    found = list(islice(_edges(root, {each.id: each for each in junctions}), _MOST_ARROWS + 1))
    if len(found) <= _MOST_ARROWS:
        return found
    root.members += (
        OutlineItem("", "", "ready", name=f"all of {len(each.needs)}", record=each) for each in junctions
    )
    return list(_edges(root, {}))


def _edges(root: OutlineItem, junctions: Mapping[str, Record]) -> Iterator[tuple[OutlineItem, OutlineItem]]:
    """Without those between a nested stack and its members, which the boxes show."""
    items = {item.record.id: item for item in root.walk() if item.record}
    for item in items.values():
        needs = list(item.record.needs if item.record else ())
        seen = set(needs)
        for behind in filter(None, map(junctions.get, needs)):
            needs += [each for each in behind.needs if each not in seen]
            seen.update(behind.needs)
        for needed in filter(None, map(items.get, needs)):
            outer, inner = sorted((item, needed), key=lambda each: len(each.path))
            if not (_is_box(outer) and inner.path.startswith(f"{outer.path}/")):
                yield item, needed


def _is_box(item: OutlineItem) -> bool:
    return bool(item.members) and (item.record is None or item.record.container)


def _colour(item: OutlineItem) -> str:
    return BLOCKED if item.state == MISSING else item.state if item.state in _FILLS else "busy"


def _label(item: OutlineItem) -> list[str]:
    state = f"{item.state} ({item.reason})" if item.state == BLOCKED and item.reason else item.state
    return [one_line(line) for line in (item.name, item.type, state) if line]


def _mermaid(parent: OutlineItem, ids: Mapping[OutlineItem, str], indent: str) -> Iterator[str]:
    for item in parent.members:
        lines = [_MERMAID_SYNTAX.sub(lambda found: f"#{ord(found[0])};", line) for line in _label(item)]
        if _is_box(item):
            yield f'{indent}subgraph {ids[item]}["{lines[0]}"]'
            yield from _mermaid(item, ids, indent + "  ")
            yield f"{indent}end"
        else:
            yield f'{indent}{ids[item]}["{"<br/>".join(lines)}"]:::{_colour(item)}'
            yield from _mermaid(item, ids, indent)


def _dot(parent: OutlineItem, ids: Mapping[OutlineItem, str], indent: str) -> Iterator[str]:
    for item in parent.members:
        lines = (
            line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in _label(item)
        )
        label = "\\n".join(lines)
        node = f'{ids[item]} [label="{label}", fillcolor="{_FILLS[_colour(item)]}"];'
        if _is_box(item):
            yield f"{indent}subgraph cluster_{ids[item]} {{"
            yield f"{indent}  {node}"
            yield from _dot(item, ids, indent + "  ")
            yield f"{indent}}}"
        else:
            yield indent + node
            yield from _dot(item, ids, indent)
