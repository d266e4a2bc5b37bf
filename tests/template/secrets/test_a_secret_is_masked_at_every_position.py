"""`HEARTH_SEED` picks other routes and forms for the same positions."""

import os

import pytest

from tests.template.secrets import views
from tests.template.secrets.cases import generate

SEED = int(os.environ.get("HEARTH_SEED", "0"))


@pytest.mark.timeout(1800)
@pytest.mark.slow
def test_no_view_has_a_trace_of_it_before_or_after_a_rotation(tenant, openstack, hearth, operator, tmp_path):
    operator.restart("--log-level=debug")
    cases = list(generate(SEED))
    stacks = [
        views.start(tenant, case.name, case.template, case.text(0), files=case.files, approval="Never")
        for case in cases
    ]
    shown, before = {}, {}
    for case, stack in zip(cases, stacks, strict=True):
        before[case.name] = views.at_rest(stack)
        shown[case.name] = [
            views.of_stack(stack, hearth),
            views.of_plan(stack, hearth, tmp_path, case.text(1)),
        ]
        tenant.put_secret(case.name, {"value": case.text(1)})
    for case, stack in zip(cases, stacks, strict=True):
        shown[case.name].append(str(views.at_rest(stack, after=before[case.name])))
    before_restart = views.of_operator(tenant, operator)

    # A delete reads no template, so after a restart only the ledger tells what is secret.
    operator.stop()
    for stack in stacks:
        stack.delete()
    operator.start("--log-level=debug")
    for stack in stacks:
        stack.gone(timeout=300)
    everything = before_restart + views.of_operator(tenant, operator)

    traces = {case.about: case.traces_in("\n".join([*shown[case.name], everything])) for case in cases}
    assert not (leaks := {about: lines[:2] for about, lines in traces.items() if lines}), "\n".join(
        map(str, leaks.items())
    )
    assert "******" in everything
