"""How a rollback's plan differs from that of any other update."""

from hearth.engine.model.record import Head, Record
from hearth.engine.plan.wants import Want
from hearth.resources.core.schema import Effect
from hearth.template.data.values import is_known

_MOST_REMARKS = 5


def is_expendable(head: Head, record: Record) -> bool:
    """Whether the update that is being taken back made this object, so that it needs no approval to go."""
    return _is_fresh(head, record) and not record.adopted


def to_go_back_to(head: Head, want: Want, copies: list[Record]) -> list[Record]:
    """The copies that a rollback may choose from. A value that cannot be taken back stays in `want`."""
    if not (rollback := head.history.rollback):
        return copies
    serving = [copy for copy in copies if _serves(copy) and copy.type == want.type.name]
    if older := [copy for copy in serving if not _is_fresh(head, copy)]:
        copies = [copy for copy in copies if not _is_fresh(head, copy)]
    for copy in [copy for copy in older or serving if copy.place == want.place][:1]:
        for name, value in copy.props.items():
            differs = value != want.props.get(name) and is_known(want.props.get(name))
            if differs and name not in copy.stale and _is_refused(want, name, copy):
                want.props = want.props | {name: value}
                remark = f"The {name} of {want.path} cannot be changed back."
                rollback.remarks = list(dict.fromkeys([*rollback.remarks, remark]))[:_MOST_REMARKS]
    return copies


def end_rollback(head: Head) -> None:
    """The Stack follows its spec again."""
    if rollback := head.history.rollback:
        del head.spent_adoptions[rollback.spent :]
        head.history.rollback = None


def _is_fresh(head: Head, record: Record) -> bool:
    rollback = head.history.rollback
    return bool(rollback and record.made_in and record.made_in == rollback.undoes)


def _serves(copy: Record) -> bool:
    return copy.was_ready and not (copy.is_going or copy.vanished or copy.external)


def _is_refused(want: Want, name: str, copy: Record) -> bool:
    return name in want.type.properties and want.type.effect(name, copy.props, want.props) is Effect.REFUSE
