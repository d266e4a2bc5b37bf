"""Neutron deletes a network's segments and a label's rules along with them, whoever made them."""

import pytest

from tests.resources.neutron.scenario import Neutron, template
from tests.support.compute import holders, unique

ROWS = """
net: {type: Net}
label: {type: MeteringLabel}
meter:
  type: MeteringRule
  with: {metering_label_id: "@label", remote_ip_prefix: 10.5.0.0/24}
  replace: {remote_ip_prefix: 10.5.0.0/16}
"""


async def test_a_rule_makes_way_for_a_wider_one_and_a_strangers_parts_hold_the_delete(openstack, stacks):
    stack, neutron, rules = (
        stacks.new(admin=True),
        Neutron(openstack, admin=True),
        "metering/metering-label-rules",
    )
    await stack.apply(template(ROWS))
    await stack.apply(template(ROWS, "replace"))
    label = {"metering_label_id": stack.id("label")}
    assert [each["remote_ip_prefix"] for each in neutron.list(rules, **label)] == ["10.5.0.0/16"]

    rule = neutron.make(rules, direction="egress", remote_ip_prefix="10.5.0.0/24", **label)
    segment = neutron.make(
        "segments", network_id=stack.id("net"), network_type="flat", physical_network=unique(), name="a"
    )
    stack.start_delete()
    report = await stack.until(lambda report: sum(each.stuck for each in report.blockers) == 2 and report)
    assert {each.path: holders(each) for each in report.blockers} == {
        "net": [("network segment", segment)],
        "label": [("network meter rule", rule)],
    }
    neutron.remove(rules, rule)
    neutron.remove("segments", segment)
    await stack.done()


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("Segment, with: {network: private, network_type: flat}", "physical_network is required"),
        (
            "Segment, with: {network: private, network_type: vlan, physical_network: a}",
            "segmentation_id is required",
        ),
        ("Segment, with: {network: private, network_type: gre, physical_network: a}", "cannot be used"),
        ("Segment, with: {network: private, network_type: local, segmentation_id: 1}", "cannot be used"),
        (
            "Segment, with: {network: a, network_type: vlan, physical_network: a, segmentation_id: 4095}",
            "at most 4094",
        ),
        ("MeteringRule, with: {metering_label_id: a, remote_ip_prefix: everything}", "must be an IP address"),
    ],
)
def test_a_mistake_is_refused_before_any_change(scene, row, message):
    @scene
    async def _(cloud, stack):
        stack.start(template(f"it: {{type: {row}}}"))
        assert message in (await stack.stuck()).message
        assert stack.writes == []
