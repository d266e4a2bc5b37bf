"""Holds a spec's moves against the ledger and the template, and refuses a mistaken one. It needs no cloud."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from hearth.engine.graph.build import build
from hearth.engine.graph.nodes import Facts, Graph, Nesting, Node
from hearth.engine.ledger.ledger import ancestors
from hearth.engine.model.goals import Apply
from hearth.engine.model.moves import Offer
from hearth.engine.model.record import Record
from hearth.engine.model.report import Moved
from hearth.engine.plan.moves import is_local, keyed, refusal, unspent, written
from hearth.engine.plan.renaming import with_parts
from hearth.engine.plan.routes import ASIDE, Paths, Router, held_paths, is_within, occupies, rebased
from hearth.engine.runtime.context import Contexts
from hearth.template.data.errors import suggestion
from hearth.template.data.values import UNKNOWN
from hearth.template.files.bundle import StackIdentity
from hearth.template.library import Library


class Itinerary:
    """What the unspent entries do to the Stack's own records. Making one evaluates the template."""

    def __init__(
        self, contexts: Contexts, goal: Apply, records: Sequence[Record], *, incomplete: bool = False
    ) -> None:
        """If the records may be `incomplete`, an entry that finds nothing to move is no mistake."""
        self._contexts, self._goal, self._records = contexts, goal, records
        self.entries = unspent(contexts.ledger.head, goal.moves)
        self.held = held_paths(records)
        router = Router(self.entries, self.held)
        by_path = {path: router.follow(path) for path in {r.path: None for r in records if not r.owner}}
        self._routes = {record: by_path[record.path] for record in records if not record.owner}
        self.paths: Paths = {record: route.path for record, route in self._routes.items()}
        """In this Stack, also of those that go on to another."""
        self.leaving = {record: route.exit for record, route in self._routes.items() if route.exit}
        self._used = {
            key for record, route in self._routes.items() if not record.is_going for key in route.keys
        }
        self._check_places()
        self._check_targets()
        if not incomplete:
            self._check_idle_entries()
        self._check_listeners()

    @property
    def local_keys(self) -> list[str]:
        return [key for key, move in self.entries.items() if is_local(move)]

    @property
    def idle_exits(self) -> dict[str, Moved]:
        """The entries with `toStack` that find nothing to give."""
        return {key: move for key, move in self.entries.items() if move.to_stack and key not in self._used}

    @property
    def renamed(self) -> list[tuple[Record, str, Moved]]:
        """The records that stay in the Stack under another path, each with that and with its last entry."""
        staying = (r for r, route in self._routes.items() if route.keys and not (route.exit or r.is_going))
        return [(record, self.paths[record], self._last_entry(record)) for record in staying]

    def offer(self, name: str) -> Offer | None:
        exits = {k: move for k, move in self.entries.items() if move.to_stack == name and k in self._used}
        going = {r: rebased(self.paths[r], move) for r, move in self.leaving.items() if move.to_stack == name}
        if not exits:
            return None
        # An entry that only brought a resource to its exit has nothing left to do either.
        needed = {key for record, route in self._routes.items() if record not in going for key in route.keys}
        keys = {key for record in going for key in self._routes[record].keys} - needed
        paths = {record.id: path for record, path in with_parts(self._contexts.ledger, going).items()}
        entries = tuple((move.source, move.target) for move in exits.values())
        return Offer(entries, tuple(sorted(keys | exits.keys())), paths)

    def landing(self, key: str) -> str:
        """Where an entry with `fromStack` puts its resource, since later entries may have renamed that."""
        entries = list(keyed(self._goal.moves).items())
        path = self.entries[key].target
        for _, move in entries[[each for each, _ in entries].index(key) + 1 :]:
            if is_local(move) and is_within(path, move.source) and path not in self.graph.nodes:
                path = rebased(path, move)
        return path

    def check_target(self, move: Moved, path: str, copies: Sequence[Record]) -> None:
        """The template must have a resource of their type there."""
        node = self.graph.nodes.get(path)
        if node is None and not self._is_undecided(path):
            raise refusal(move, f"the template has no resource {path}.{suggestion(path, self.graph.nodes)}")
        if node and copies and not node.broken and not any(fits(copy, node) for copy in copies):
            types = f"{move.source} has the type {copies[-1].type}, and {path} the type {node.type_name}"
            raise refusal(move, f"{types}. A move keeps the object, so it cannot change the type.")

    @cached_property
    def graph(self) -> Graph:
        contexts, goal, head = self._contexts, self._goal, self._contexts.ledger.head
        library = Library(goal.bundle, contexts.host.limits, masker=contexts.redact)
        scope = library.root(StackIdentity(goal.stack_name, goal.stack_id or head.stack_id, UNKNOWN))
        contexts.redact.learn(list(scope.secrets))
        staying = ((r, path) for r, path in self.paths.items() if r.container and r not in self.leaving)
        return build(scope, _MovedFacts(head.id, {path: record for record, path in staying}), library)

    def _last_entry(self, record: Record) -> Moved:
        return self.entries[self._routes[record].keys[-1]]

    def _check_places(self) -> None:
        at: defaultdict[str, dict[str, Record]] = defaultdict(dict)
        for record, path in self.paths.items():
            if occupies(record) and record not in self.leaving:
                at[path][record.path] = record
        for path, comers in at.items():
            moved = [record for record in comers.values() if record.path != path]
            if len(moved) > 1:
                other = written([self._last_entry(moved[0])])
                raise refusal(self._last_entry(moved[1]), f"the move {other} leads to {path} too.")
            if moved and (present := comers.get(path)):
                if not (present.container and is_within(moved[0].path, path)):
                    raise refusal(
                        self._last_entry(moved[0]), f"this Stack has a resource {path} already. {ROOM}"
                    )
                if moved[0].container:  # it takes the place of the nested stack that it was in
                    self.paths[present] = path + ASIDE

    def _check_targets(self) -> None:
        copies: defaultdict[str, list[Record]] = defaultdict(list)
        for record, route in self._routes.items():
            if route.keys and not (route.exit or record.is_going):
                copies[record.path].append(record)
        for path, records in copies.items():
            keys = self._routes[records[0]].keys
            above = copies.get(path.rpartition("/")[0])
            if not above or self._routes[above[0]].keys != keys:  # or it only goes along
                self.check_target(self.entries[keys[-1]], self.paths[records[0]], records)

    def _check_idle_entries(self) -> None:
        """One that moves nothing is harmless if its work is done, or is about what is not in this Stack."""
        idle = {key: move for key, move in self.entries.items() if key not in self._used}
        onward = Router(self.entries, set())
        arriving = [move.target for move in self.entries.values() if move.from_stack]
        for move in (move for move in idle.values() if not move.from_stack):
            if move.source in self.held:
                raise refusal(move, f"another entry moves {move.source} already.")
            if move.to_stack:
                continue
            if any(is_within(move.source, path) or is_within(path, move.source) for path in arriving):
                arriving.append(move.target)
                continue
            end = onward.follow(move.target)
            ends = move.target, end.path
            if not (end.exit or self.held.intersection(ends) or any(map(self._is_switched_off, ends))):
                raise refusal(move, self.lacks(move.source))

    def lacks(self, path: str) -> str:
        if any(record.path == path for record in self._records if record.owner):
            return f"{path} is a part of {path.rpartition('/')[0]}, and moves only with that."
        return f"this Stack has no resource {path}.{suggestion(path, self.held)}"

    def _check_listeners(self) -> None:
        """Signals and deployments reach only the records of their own ledger."""
        if not self.leaving:
            return
        by_id = {each: r for r in self._routes for each in (r.physical_id, r.signal_url) if each}
        for record in (r for r in self._routes if not (r.in_cloud or r.container or r.is_going)):
            values = record.props.values() if record.signal_url or record.about else ()
            named = (by_id.get(value) for value in values if isinstance(value, str))
            for other in filter(None, (by_id.get(record.about), *(r for r in named if r and not r.in_cloud))):
                exits = [self.leaving.get(record), self.leaving.get(other)]
                if len({move and move.to_stack for move in exits}) > 1:
                    cause = f"{record.path} and {other.path} work only within one Stack. Move both."
                    raise refusal(next(filter(None, exits)), cause)

    def _nearest(self, path: str) -> Node | None:
        return next(filter(None, map(self.graph.nodes.get, ancestors(path))), None)

    def _is_undecided(self, path: str) -> bool:
        node = self._nearest(path)
        return bool(node and (node.broken or (node.expansion and node.expansion.tentative)))

    def _is_switched_off(self, path: str) -> bool:
        """By a condition, so that this Stack need never have had the resource."""
        if path in self.graph.nodes:
            return not self.graph.nodes[path].certain
        node = self._nearest(path)
        frame = node.inner if node else self.graph.root
        name = path.removeprefix(f"{node.path}/" if node else "").partition("/")[0]
        return bool(frame and frame.scope.declares(name))


ROOM = "Move that away as well, or remove it in an earlier update."


def fits(record: Record, node: Node) -> bool:
    return record.declared is node.type if record.container else record.type == node.type_name


def copies_at(records: Iterable[Record], path: str) -> list[Record]:
    return [record for record in records if record.path == path and not (record.owner or record.is_going)]


class _MovedFacts(Facts):
    """A group's members follow from its record."""

    strict = False

    def __init__(self, seed: str, containers: Mapping[str, Record]) -> None:
        super().__init__(seed)
        self._containers = containers

    def nesting(self, node: Node) -> Nesting:
        record = self._containers.get(node.path)
        if record and fits(record, node):
            return Nesting(record.name, record.physical_id, record.data, record.was_ready)
        return super().nesting(node)
