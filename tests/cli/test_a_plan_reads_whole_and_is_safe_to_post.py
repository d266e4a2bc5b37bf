import pytest
from markdown_it import MarkdownIt

from hearth.cli.terminal.changes import Wording
from hearth.cli.terminal.diffs import diff
from hearth.cli.terminal.markdown import markdown
from hearth.engine.model.report import Action, Change, Interruption, Moved, Plan, PropertyChange
from hearth.engine.operations.preview import Outlook
from hearth.query.plan.causes import Causes
from hearth.query.plan.forecast import Forecast

SCRIPT = "".join(f"echo step {number}\n" for number in range(100))
HOSTILE = "x\n```\n</details> @everyone [a](https://example.org) | <img src=x>\r````\x1b[2J"


def forecast(*changes, name="web", **fields):
    return Forecast("prod", name, outlook=Outlook(Plan("1", changes), (), (), {}, False, True), **fields)


def edit(path, before, after, action=Action.UPDATE, causes=(), **fields):
    found = PropertyChange("user_data", before, after, action is Action.REPLACE, causes)
    return Change(path, "OS::Nova::Server", action, properties=[found], **fields)


def lines(found, *others):
    entries = Wording(found, Causes([found, *others])).changes()
    return [line.strip() for entry in entries for line in (entry.headline, *entry.details)]


@pytest.mark.parametrize(
    "wrap", [str, lambda text: {"write_files": [{"content": text}]}], ids=["text", "map"]
)
def test_no_changed_line_is_cut_off(wrap):
    long = "curl " + "x" * 5000
    after = SCRIPT.replace("step 3\n", "step three\n") + f"{long}\n"
    shown = [(line[0], line[1:].strip()) for line in diff(wrap(SCRIPT), wrap(after))]
    changed = [("-", "echo step 3"), ("+", "echo step three"), ("+", long)]
    assert [line for line in shown if line[0] in "+-"] == changed
    assert len(shown) < 20


@pytest.mark.parametrize("after", ["a\nb", "a\r\nb\r\n", "a\nb\n\n", "", None, ["a\nb\n"]])
def test_a_change_that_is_hard_to_see_has_a_line_too(after):
    assert any(line[0] in "+-" for line in diff("a\nb\n", after))


def test_the_members_of_a_group_share_one_diff():
    shown = lines(forecast(*(edit(f"web/{number}", SCRIPT, SCRIPT + "reboot\n") for number in range(3))))
    assert (shown.count("+reboot"), shown.count("user_data: as for user_data of web/0")) == (1, 2)


def test_a_chain_of_causes_ends_at_what_was_edited_in_whichever_stack():
    base = forecast(
        edit("a", "1", "2", Action.REPLACE), edit("b", "1", "?", Action.REPLACE, ["a"]), name="base"
    )
    app = forecast(
        edit("c", "1", "?", Action.REPLACE, ["/base/b"], certain=False), edit("d", "1", "?", causes=["c"])
    )
    assert lines(app, base)[-1] == (
        "because c may be replaced, because b of Stack base is replaced, "
        "because a of Stack base is replaced, because its user_data changes"
    )


def test_a_users_text_stays_inside_its_code_block():
    hostile = edit(HOSTILE, SCRIPT, HOSTILE, note=HOSTILE, interrupts=[Interruption(HOSTILE, HOSTILE)])
    moved = Change(HOSTILE, HOSTILE, Action.MOVE, moved=Moved(HOSTILE, HOSTILE))
    text = markdown([forecast(hostile, moved, warnings=[HOSTILE]), forecast(name="a|`b`<i>", error=HOSTILE)])
    tokens = MarkdownIt().enable("table").parse(text)
    outside = [child for token in tokens for child in token.children or ()]
    assert [token.type for token in tokens if "@everyone" in token.content] == ["fence", "fence"]
    assert {child.type for child in outside} == {"text", "code_inline", "strong_open", "strong_close"}
    assert [token.type for token in tokens].count("td_open") == 6
    assert "\x1b" not in text


@pytest.mark.parametrize(("stacks", "each"), [(1, 3000), (600, 3)])
def test_a_long_plan_fits_a_comment_and_keeps_what_is_grave(stacks, each):
    changes = [edit(f"é/{number}", "", f"{number}\n" * 9, Action.CREATE) for number in range(each)]
    loss = Change("the-database", "OS::Cinder::Volume", Action.DELETE, loses_data=True, gated=True)
    forecasts = [forecast(*changes, name=f"stack-{number}") for number in range(stacks - 1)]
    text = markdown([*forecasts, forecast(*changes, loss, name="last")])
    assert len(text.encode()) < 61_000
    assert "- delete the-database (OS::Cinder::Volume): LOSES DATA" in text
    assert "| `prod/last` |" in text
    assert "This is cut short by" in MarkdownIt().parse(text)[-2].content
