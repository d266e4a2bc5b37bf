"""Every cloud type lives a whole life, and ends up as it does under Heat. README.md describes the table."""

import asyncio
from contextlib import ExitStack, contextmanager

import pytest

from hearth.resources.catalog import built_in_types
from hearth.resources.core.adapter import written_properties
from tests.resources.table.cases import all_cases, type_name
from tests.resources.table.life import UnderHearth, UnderHeat
from tests.resources.table.objects import declared

CASES = all_cases()
ROWS = [row for case in CASES for row in case.rows.values()]
CLOUD_TYPES = [each for each in built_in_types().values() if each.in_cloud]


def over(cases):
    marked = [pytest.param(c, id=c.name, marks=pytest.mark.uses(*c.uses)) for c in cases if c.rows]
    return pytest.mark.parametrize("case", marked)


def require_none(faults):
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


def properties(schema, prefix):
    for name, each in schema.items():
        if not each.unsupported:
            yield f"{prefix} {name}"
            yield from properties((each.items or each).fields or {}, f"{prefix} {name}")


def given(value, prefix):
    for each in value if isinstance(value, list) else [value]:
        for name, inner in each.items() if isinstance(each, dict) else ():
            if inner is not None:
                yield f"{prefix} {name}"
                yield from given(inner, f"{prefix} {name}")


def test_every_cloud_type_has_a_row_that_heat_builds_too():
    compared = {type_name(row) for case in CASES for row in case.fit_for("heat").rows.values()}
    excused = {type_name(row) for row in ROWS if "heat" in row.get("without", ())}
    assert {each.name for each in CLOUD_TYPES} - compared - excused == set()


def test_every_row_says_where_its_object_is():
    kinds = [declared(row) for row in ROWS if "at" not in row]
    assert {k.name for k in kinds if k and k.in_cloud and not (k.collection or k.is_link)} == set()


def test_every_property_is_given_somewhere():
    wanted = {name for each in CLOUD_TYPES for name in properties(written_properties(each), each.name)}
    columns = ("with", "update", "replace")
    tried = {name for row in ROWS for column in columns for name in given(row.get(column), type_name(row))}
    assert wanted - tried == {name for case in CASES for name in case.untried}


@pytest.fixture
def filled(request):
    """Fills in a case for a project, which the test must leave as it was. List it before `stacks`."""

    @contextmanager
    def checked(case, cloud):
        before = cloud.inventory()
        site = {"site": request.getfixturevalue("site")} if "$site" in str(case.rows) else {}
        with case.filled(cloud, **site) as ready:
            yield ready
        assert cloud.inventory() == before

    with ExitStack() as later:
        yield lambda case, cloud: later.enter_context(checked(case, cloud))


@pytest.fixture
def brisk(simulated):
    timings = simulated.faults.timings
    for name in vars(type(timings))["__slots__"]:
        if name != "token":
            setattr(timings, name, getattr(timings, name) / 10)
    return simulated


@over(case.fit_for("simulated") for case in CASES)
async def test_on_the_simulated_cloud(brisk, filled, stacks, case):
    ours = UnderHearth(brisk, filled(case, brisk), stacks)
    await ours.live()
    require_none(ours.faults)


@pytest.mark.slow
@over(case.fit_for("simulated").fit_for("adoption") for case in CASES)
async def test_what_is_retained_is_adopted_as_it_is(brisk, filled, stacks, case):
    ours = UnderHearth(brisk, filled(case, brisk), stacks)
    await ours.turn("create", ours.case.template(), None)
    await ours.adopt(await ours.retain(), ours.pictures["create"])
    await ours.delete()
    require_none(ours.faults)


@over(CASES)
async def test_on_the_lab_beside_heat(lab, filled, stacks, case):
    ours, shared = UnderHearth(lab, filled(case, lab), stacks), case.fit_for("heat")
    if not shared.rows:
        await ours.live()
        require_none(ours.faults)
        return
    heat = UnderHeat(lab.other, filled(shared, lab.other))
    importer = UnderHearth(lab.other, heat.case.fit_for("adoption"), stacks)

    async def under_heat():
        try:
            await asyncio.to_thread(heat.live)
            if importer.case.rows:
                await importer.import_from(heat)
        finally:
            await asyncio.to_thread(heat.delete)

    ended = await asyncio.gather(ours.live(), under_heat(), return_exceptions=True)
    errors = [each for each in ended if each]
    faults = [*ours.faults, *(f"imported: {each}" for each in importer.faults)]
    faults += heat.disagreements(ours.pictures)
    if errors:
        raise ExceptionGroup("\n".join(faults), errors)
    require_none(faults)
