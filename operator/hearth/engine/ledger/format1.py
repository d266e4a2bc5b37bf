"""Reads the records of format 1, which release 0.1.0 wrote. There, flags told a record's state."""

from typing import Any

from msgspec import Struct

from hearth.engine.model import states
from hearth.engine.model.record import CopyOf, Declared, Doubt, Nest, PartOf, Policy, Role, Tenure
from hearth.engine.model.states import Stage
from hearth.resources.core.schema import Props


class Flags(Struct, kw_only=True):
    """What decides the fields that format 2 stores in another way. The others have kept their names."""

    state: Stage
    physical_id: str = ""
    policy: Policy = Policy.DELETE
    claims: list[str] = []
    was_ready: bool = False
    owner: str = ""
    posting: bool = False
    settles_at: float = 0.0
    sent_props: Props | None = None
    copy_of: str = ""
    failed_at: float = 0.0
    remaking: bool = False
    needs_marker: bool = False
    marked: bool = False
    container: bool = False
    batch: tuple[str, ...] = ()
    resume_at: float = 0.0
    earlier: tuple[Props, ...] = ()
    stale: tuple[str, ...] = ()
    vanished: bool = False
    abandoned: bool = False
    refused: bool = False


def converted(old: Flags) -> dict[str, Any]:
    """Those fields of a `Record`."""
    # The flag stayed set when an object was given up, though its marker had gone.
    marked = Tenure.MARKED if old.marked and old.policy is not Policy.EXTERNAL else Tenure.UNMARKED
    return {
        "state": _state(old),
        "role": _role(old),
        "tenure": Tenure.ADOPTING if old.needs_marker else marked,
        "doubt": Doubt(old.settles_at, old.sent_props) if old.settles_at else None,
        "exclusives": old.claims,
        "lacks_baseline": bool(old.physical_id) and not old.container,
    }


def _role(old: Flags) -> Role:
    if old.container:
        return Nest(old.batch, old.resume_at)
    if old.copy_of:
        return CopyOf(old.copy_of)
    return PartOf(old.owner) if old.owner else Declared()


def _live(old: Flags) -> states.Live:
    # A record that was given up before it was ready had the state `ready` all the same.
    if old.was_ready or old.state is Stage.READY:
        busy = old.state is Stage.UPDATING or old.earlier or old.stale
        return states.Updating(old.earlier, old.stale) if busy else states.Ready()
    if old.container or not old.physical_id:
        return states.Posting() if old.posting else states.Intended()
    if old.remaking:
        return states.Remaking()
    return states.Broken(old.failed_at) if old.failed_at else states.Building()


def _state(old: Flags) -> states.State:
    live = _live(old)
    present = states.Vanished(live) if old.vanished and old.physical_id else live
    deleting = states.DeleteRefused(present) if old.refused else states.Deleting(present)
    going = states.Settling() if old.state is Stage.SETTLING else deleting
    state = going if old.state in (Stage.DELETING, Stage.SETTLING) else present
    return states.Abandoning(state) if old.abandoned else state
