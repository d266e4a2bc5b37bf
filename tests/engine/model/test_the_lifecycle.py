import ast
from pathlib import Path

import pytest

import hearth
from docs import draw_lifecycle
from hearth.engine.model import lifecycle, states
from hearth.engine.model.record import Record

SOURCE = Path(hearth.__file__).parent


def record(state):
    return Record(id="r", serial=1, path="p", type="T", changed_at=1, state=state)


@pytest.mark.parametrize(
    ("state", "event"),
    [
        (states.Ready(), lifecycle.post),
        (states.Settling(), lifecycle.remake),
        (states.Intended(), lambda each: lifecycle.update(each, 2, ["name"])),
        (states.Deleting(states.Ready()), lambda each: lifecycle.finish(each, 2)),
        (states.Posting(), lambda each: lifecycle.delete(each, 2)),
    ],
)
def test_a_transition_that_the_table_lacks_raises_and_changes_nothing(state, event):
    with pytest.raises(lifecycle.IllegalTransition):
        event(each := record(state))
    assert (each.state, each.changed_at) == (state, 1)


def test_an_unfinished_update_outlasts_a_refused_delete():
    each = record(states.Ready())
    lifecycle.update(each, 2, ["size"], {"size": 1})
    lifecycle.delete(each, 3)
    lifecycle.refuse(each)
    assert (each.stage, each.changed_at, each.earlier) == ("deleting", 3, ({"size": 1},))
    lifecycle.revive(each, 4)
    assert each.state == states.Updating(({"size": 1},), ("size",))


def test_only_the_lifecycle_changes_a_records_state():
    def assigns_state(file):
        nodes = ast.walk(ast.parse(file.read_text()))
        return any(
            isinstance(n, ast.Attribute) and n.attr == "state" and type(n.ctx) is ast.Store for n in nodes
        )

    files = [*(SOURCE / "engine").rglob("*.py"), *(SOURCE / "kube").rglob("*.py")]
    assert [file.name for file in files if assigns_state(file)] == ["lifecycle.py"]


def test_every_state_can_be_reached():
    reached = {new for _, _, news in lifecycle.TRANSITIONS for new in news}
    assert reached == set(states.State.__args__)


def test_the_manual_shows_the_table():
    assert "Ready --> Updating" in (page := draw_lifecycle.PAGE.read_text())
    assert draw_lifecycle.redrawn() == page, "run make docs"
