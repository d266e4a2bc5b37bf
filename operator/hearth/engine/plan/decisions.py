"""Chooses what to do for one resource, given the copies that its path already has. Pure."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from hearth.engine.model.record import Record
from hearth.engine.model.report import Action
from hearth.engine.model.states import DeleteRefused, Stage
from hearth.engine.plan.baseline import has_become
from hearth.resources.core.base import ResourceType
from hearth.resources.core.outcomes import replace_hint
from hearth.resources.core.schema import Difference, Effect, Props
from hearth.resources.core.spelling import in_spelling_of
from hearth.template.data.errors import Problem, TemplateError
from hearth.template.data.values import is_known

Differences = Mapping[str, Sequence[Difference]]
"""What is to be mended, by record id."""

_ACTIONS = {Effect.UPDATE: Action.UPDATE, Effect.REBUILD: Action.REBUILD, Effect.REPLACE: Action.REPLACE}
_MILDEST_FIRST = (Action.KEEP, Action.CREATE, Action.UPDATE, Action.REBUILD)


@dataclass(frozen=True)
class Decision:
    """`record` is the copy that is kept, finished, changed or replaced."""

    action: Action
    record: Record | None = None
    effects: Mapping[str, Effect] = field(default_factory=dict)
    note: str = ""

    @property
    def kept(self) -> Record | None:
        return None if self.action is Action.REPLACE else self.record


def decide(
    declared: ResourceType,
    props: Props,
    copies: Sequence[Record],
    differences: Differences,
    condemned: Callable[[Record], str] = lambda _: "",
) -> Decision:
    """`copies` has the newest first. `condemned` says why a copy must be replaced whatever its values."""
    options = []
    for copy in copies:
        if copy.stage is Stage.SETTLING or copy.copy_of or copy.external:
            continue
        reason = _unusable(declared, copy) or condemned(copy)
        if copy.stage is Stage.DELETING and (reason or not isinstance(copy.state, DeleteRefused)):
            continue
        if copy.was_ready and reason:
            options.append(Decision(Action.REPLACE, copy, note=reason))
        elif copy.was_ready:
            options.append(_change(declared, props, copy, differences.get(copy.id, ())))
        elif not reason and copy.stage is Stage.CREATING and copy.props == props:
            options.append(Decision(Action.CREATE, copy))

    live = [option for option in options if option.record and option.record.stage is not Stage.DELETING]
    if reusable := [option for option in live if option.action is not Action.REPLACE]:
        return _allowed(min(reusable, key=lambda option: _MILDEST_FIRST.index(option.action)))
    if not any(option.note for option in live):
        for option in options:
            if option.action is Action.UPDATE and Effect.REFUSE not in option.effects.values():
                return option
    return _allowed(live[0]) if live else Decision(Action.CREATE)


def as_applied(declared: ResourceType, props: Props, copy: Record | None) -> Props:
    """`props` in the copy's spelling wherever they mean the same, so that no step takes that for a change."""
    if copy is None or copy.props == props:
        return props
    spelt = dict(props)
    for name, each in declared.properties.items():
        if name in copy.stale:  # the old spelling may be what the cloud refuses
            continue
        old, new = copy.props.get(name, each.default), props.get(name)
        value = old if not each.refers and has_become(copy, name, new) else in_spelling_of(each, old, new)
        if value is None:
            spelt.pop(name, None)
        else:
            spelt[name] = value
    return spelt


def _unusable(declared: ResourceType, copy: Record) -> str:
    if copy.container or copy.type != declared.name:
        return f"its type was {copy.type}"
    return "it no longer exists" if copy.vanished else ""


def _change(
    declared: ResourceType, props: Props, copy: Record, differences: Sequence[Difference]
) -> Decision:
    effects, props = {}, as_applied(declared, props, copy)
    for name in {**copy.props, **props, **dict.fromkeys(copy.stale)}:
        # A property that was added to the type after the copy was made has had its default all along.
        default = declared.properties[name].default if name in declared.properties else None
        if name in copy.stale or copy.props.get(name, default) != props.get(name):
            effects[name] = _effect(declared, name, copy, props)
    for difference in differences:
        name = difference.property
        effect = declared.effect(name, {**copy.props, name: difference.actual}, props)
        if effect is not Effect.REFUSE:
            effects[name] = max(effect, effects.get(name, effect))

    if effects:
        worst = min(max(effects.values()), Effect.REPLACE)
        return Decision(_ACTIONS[worst], copy, effects)
    unfinished = copy.stage is not Stage.READY or copy.recheck
    return Decision(Action.UPDATE if unfinished else Action.KEEP, copy)


def _effect(declared: ResourceType, name: str, copy: Record, props: Props) -> Effect:
    effect = declared.effect(name, copy.props, props)
    if effect is not Effect.REFUSE:
        return effect
    if not is_known(props.get(name)):
        return Effect.UPDATE  # judged again once it is known
    # An update that failed may be taken back, though one that succeeded could not.
    before = copy.earlier if name in copy.stale else ()
    return min((declared.effect(name, earlier, props) for earlier in before), default=effect)


def _allowed(decision: Decision) -> Decision:
    if refused := [name for name, effect in decision.effects.items() if effect is Effect.REFUSE]:
        assert decision.record
        hint = replace_hint(decision.record.path, decision.record.handle)
        losing = ", at the cost of its data," * decision.record.traits.holds_data(decision.record.props)
        refusals = (_refusal(decision.record, name) for name in refused)
        raise TemplateError(*(Problem(f"{each}, or{losing} {hint}") for each in refusals))
    return decision


def _refusal(copy: Record, name: str) -> str:
    """After a rollback, the present value may be in none of the specs that the user has at hand."""
    value = copy.props.get(name)
    is_shown = isinstance(value, int | float) and not isinstance(value, bool) and name not in copy.secret
    advice = f": it is {value} now. Give it that value" if is_shown else ". Take the change back"
    return f"Property {name} cannot be changed in this way{advice}"
