"""Orders a graph in which some edges must hold and others are only wished for, in time linear in its size."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import TypeVar

from hearth.template.data.checkpoints import checkpoint

V = TypeVar("V", bound=Hashable)
Edges = Mapping[V, Sequence[V]]


def in_order(firm: Edges[V], wished: Edges[V]) -> tuple[list[V], bool]:
    """The keys of `firm`, which has no cycle, each after what it waits for; and whether every wish is met.

    Only a wish that lies on a cycle is given up, and a later vertex gives way to an earlier one.
    """
    followers: defaultdict[V, list[V]] = defaultdict(list)
    wishers: defaultdict[V, list[V]] = defaultdict(list)
    for edges, reverse in ((firm, followers), (wished, wishers)):
        for vertex, others in edges.items():
            checkpoint()
            for other in others:
                reverse[other].append(vertex)
    firm_left = {vertex: len(others) for vertex, others in firm.items()}
    left = Counter(firm_left) + Counter({vertex: len(others) for vertex, others in wished.items()})
    ready = [vertex for vertex in firm if not left[vertex]]
    hindered = [vertex for vertex in wished if not firm_left[vertex]]
    placed: dict[V, None] = {}
    candidates: list[tuple[tuple[int, int], V]] = []
    priority: dict[V, tuple[int, int]] = {}
    while len(placed) < len(firm):
        checkpoint()
        if not ready:
            priority = priority or _priorities(firm, wished, followers, wishers)
            while hindered:
                heapq.heappush(candidates, (priority[hindered[-1]], hindered.pop()))
            ready.append(heapq.heappop(candidates)[1])
        if (vertex := ready.pop()) in placed:
            continue
        placed[vertex] = None
        for other in followers[vertex]:
            firm_left[other] -= 1
            if not firm_left[other] and other in wished:
                hindered.append(other)
        for other in chain(followers[vertex], wishers[vertex]):
            left[other] -= 1
            if not left[other]:
                ready.append(other)
    return list(placed), not priority


def _priorities(
    firm: Edges[V], wished: Edges[V], followers: Edges[V], wishers: Edges[V]
) -> dict[V, tuple[int, int]]:
    """By strongly connected component, those first that wait for no other (Kosaraju's algorithm)."""
    seen: set[V] = set()
    component = {
        vertex: number
        for number, start in enumerate(reversed(list(_postorder(firm, followers, wishers, set()))))
        for vertex in _postorder([start], firm, wished, seen)
    }
    return {vertex: (component[vertex], -position) for position, vertex in enumerate(firm)}


def _postorder(starts: Iterable[V], edges: Edges[V], more: Edges[V], seen: set[V]) -> Iterator[V]:
    trail: list[tuple[V | None, Iterator[V]]] = [(None, iter(starts))]
    while trail:
        vertex = next((each for each in trail[-1][1] if each not in seen), None)
        if vertex is not None:
            seen.add(vertex)
            trail.append((vertex, chain(edges.get(vertex, ()), more.get(vertex, ()))))
        elif (done := trail.pop()[0]) is not None:
            yield done
