"""Each case of letting go is rolled back, after a failure of its own or one that comes at its very end."""

import asyncio
import json

import pytest

from hearth.engine.model.goals import OnFailure
from tests.engine.steps.test_letting_go import CASES, templates, wiring
from tests.simulation.site import call
from tests.support.stacks import resource


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_all_is_wired_as_before(scene, name):
    @scene
    async def _(cloud, stack):
        def get(api, path):
            return call(cloud, api, "GET", path)

        untouched, (before, after) = cloud.inventory(), templates(CASES[name])
        await stack.apply(before)
        wired, doomed = wiring(get, stack, before), json.loads(after)
        last = resource("OS::Heat::TestResource", {"fail": True}, depends_on=list(doomed["resources"]))
        doomed["resources"]["last"] = last
        stack.start(doomed, on_failure=OnFailure.ROLLBACK)
        await stack.until(lambda report: report.rolled_back)
        await asyncio.sleep(30)
        assert wiring(get, stack, before) == wired
        await stack.delete()
        assert cloud.inventory() == untouched
