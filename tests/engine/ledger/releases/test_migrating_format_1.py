"""Release 0.1.0 was stopped at many moments, and today's engine takes over at each.

What should come of it is what that release made of the same moment when it was started again.
"""

import asyncio
import gzip
import json
from typing import get_args

import msgspec
import pytest

from hearth.engine.ledger import codec
from hearth.engine.model import states
from hearth.engine.model.record import Nest, Policy, Tenure
from tests.engine.ledger.releases.format1.moments import every_moment, head_of, moments, records_of
from tests.engine.ledger.releases.format1.resuming import carry_on, chunks_of, delete_at_once, resume, want
from tests.engine.ledger.releases.format1.stories import STORIES
from tests.support.scenery import keep_each_write

each_story = pytest.mark.parametrize("story", STORIES)
some_or_all = pytest.mark.parametrize(
    "share", [slice(5, None, 20), pytest.param(slice(None), marks=pytest.mark.slow)], ids=["some", "all"]
)


async def approve(stack):
    plan = await stack.awaited_plan()
    assert stack.writes == []
    return {"approve": plan.id}


async def claim(stack):
    blocker = await stack.stuck()
    assert blocker.reason == "OwnershipUnconfirmed"
    assert not [call for call in stack.writes if blocker.id in call.path]
    return {"claim": [f"{blocker.path}@{blocker.id}"]}


# The release took these objects over on the ledger's word alone, which now needs a person's too.
ANSWERS = {
    ("adoptions", 13): claim,  # its external_id was removed, and it has not been marked yet
    ("claims", 12): approve,  # it was given up at a claim, which format 1 does not tell from an external_id
    ("claims", 13): claim,  # it is being adopted again, and has not been marked yet
}


def numbered(story, share):
    return list(enumerate(moments(story)))[share]


def as_format_1(record):
    """What a record says, in the words of format 1."""
    inner, nest = states.beneath(record.state), record.role if record.container else Nest()
    said = {
        "state": record.stage,
        "was_ready": record.was_ready,
        "posting": record.posting,
        "failed_at": inner.since if isinstance(inner, states.Broken) else 0,
        "remaking": isinstance(inner, states.Remaking),
        "earlier": record.earlier,
        "stale": record.stale,
        "vanished": record.vanished,
        "abandoned": record.abandoned,
        "refused": isinstance(states.beneath(record.state, states.Abandoning), states.DeleteRefused),
        "owner": record.owner,
        "copy_of": record.copy_of,
        "container": record.container,
        "batch": nest.batch,
        "resume_at": nest.resume_at,
        "settles_at": record.doubt and record.doubt.until,
        "sent_props": record.doubt and record.doubt.sent,
        "needs_marker": record.needs_marker,
        "marked": record.tenure is Tenure.MARKED,
        "claims": record.exclusives,
    }
    stored = json.loads(msgspec.json.encode(record))
    assert stored.pop("lacks_baseline", False) == (bool(record.physical_id) and not record.container)
    for name in ("role", "tenure", "doubt", "exclusives"):
        stored.pop(name, None)
    return stored | json.loads(msgspec.json.encode({name: value for name, value in said.items() if value}))


def of_no_stack(holder):
    """Format 1 does not say whose a holder is."""
    return holder and holder | {"behind": of_no_stack(holder["behind"]), "stack": "", "path": ""}


def meaning(old):
    """A stored record, without the flags that another of its values makes meaningless."""
    old = {name: value for name, value in old.items() if value != 0 or name == "serial"}
    if held_by := old.get("wait", {}).get("held_by"):
        old["wait"] = old["wait"] | {"held_by": [*map(of_no_stack, held_by)]}
    if old.get("remaking"):
        old.pop("failed_at", None)
    if old.get("needs_marker") or old.get("policy") == Policy.EXTERNAL:
        old.pop("marked", None)
    if old["state"] == "ready" and old.get("stale"):  # it was adopted, and differs from the template
        old["state"] = "updating"
    return old


@each_story
def test_a_ledger_opens_whole(story):
    for number, moment in enumerate(moments(story)):
        contents = codec.decode(chunks_of(moment))
        head = json.loads(msgspec.json.encode(contents.head))
        assert head == head_of(moment) | {"history": {}, "moves": {}}, number
        if not contents.head.finished:
            opened = [[as_format_1(record) for record in chunk] for chunk in contents.chunks]
            assert opened == [[*map(meaning, chunk)] for chunk in records_of(moment)], number


@some_or_all
@each_story
def test_it_carries_on_to_its_goal_with_nothing_made_twice_and_is_then_deleted(story, share):
    for number, moment in numbered(story, share):
        assert carry_on(moment, answer=ANSWERS.get((story, number))) == moment["carried on"], number


@some_or_all
@each_story
def test_a_delete_that_comes_first_leaves_exactly_what_it_should(story, share):
    for number, moment in numbered(story, share):
        if "deleted at once" not in moment:
            continue
        outcome, expected = delete_at_once(moment), moment["deleted at once"]
        if spared := not_marked_yet(moment):
            # The release deleted these too, and with them what they hold, such as attachments.
            kept = set(expected["gone"]) - set(outcome["gone"])
            own = {each for each in kept if not each.startswith(("attachments", "block_devices"))}
            assert own == spared, number
            expected = expected | {"gone": [each for each in expected["gone"] if each not in kept]}
        assert outcome == expected, number


def not_marked_yet(moment):
    """The objects whose adoption is recorded, and that do not carry the marker."""
    adopting = {r["physical_id"] for chunk in records_of(moment) for r in chunk if r.get("needs_marker")}
    rows = ((name, row) for name, table in moment["cloud"]["tables"].items() for row in table)
    ledger = head_of(moment)["id"]
    return {f"{name} {row['id']}" for name, row in rows if row["id"] in adopting and ledger not in str(row)}


@pytest.mark.parametrize("share", [slice(1, 2), pytest.param(slice(None), marks=pytest.mark.slow)], ids=str)
@each_story
def test_a_stack_at_rest_makes_no_cloud_write(story, share):
    for moment in [each for each in moments(story) if each["at rest"]][share]:

        async def rest(cloud, stack, moment=moment):
            want(stack, moment["goal"])
            await stack.done()
            assert await stack.drift() == []
            await asyncio.sleep(60)
            assert stack.writes == []
            assert json.loads(msgspec.json.encode(stack.ledger.head.outputs)) == head_of(moment).get(
                "outputs", {}
            )

        resume(moment, rest)


def format_of(chunk):
    return json.loads(gzip.decompress(chunk))["format"]


@pytest.mark.parametrize("number", [8, pytest.param(-6, marks=pytest.mark.slow)])
def test_a_ledger_that_a_torn_write_left_in_both_formats_opens_and_carries_on(number):
    async def migrate(cloud, stack):
        written = keep_each_write(stack)
        await stack.ledger.fence()
        return written

    moment = moments("many_types")[number]
    *torn, whole = resume(moment, migrate)
    old = chunks_of(moment)
    assert {*map(format_of, whole.values())} == {codec.FORMAT}
    assert len(torn) > 1
    for chunks in (*torn, old | {0: whole[0]}):
        assert {*map(format_of, chunks.values())} == {1, codec.FORMAT}
        assert encoded(codec.decode(chunks)) == encoded(codec.decode(old))
    assert carry_on(moment, torn[0]) == moment["carried on"]


def encoded(contents):
    by_id = [sorted(chunk, key=lambda record: record.id) for chunk in contents.chunks]
    return msgspec.json.encode([contents.head, by_id])


def test_the_release_itself_finished_from_every_moment_unless_a_person_was_needed():
    """Otherwise doing the same would prove little."""
    for moment in every_moment():
        first, *_ = outcomes = moment["carried on"]
        last = outcomes[-1]
        signal_awaited = "WaitCondition" in moment["goal"].get("template", "")
        held = last["blockers"] == ["disk: InUse"]
        assert first["complete"] or first["awaits approval"] or signal_awaited or held
        assert held or (last["complete"] and not last["marked"])


def test_every_state_of_today_is_reached_by_the_migration():
    reached = set()
    for moment in every_moment():
        for chunk in codec.decode(chunks_of(moment)).chunks:
            reached |= {type(record.state) for record in chunk}
    assert reached == set(get_args(states.State))
