import pytest

from hearth.engine.graph.examine import examine
from hearth.template.data.limits import Limits
from hearth.template.files.bundle import Bundle
from tests.support.compute import booting, port, server, volume
from tests.support.stacks import hot, ref, resource

_IMAGE = {"location": "http://127.0.0.1/disk", "disk_format": "raw", "container_format": "bare"}
_OFF = {"admin_state_up": False}
_ROOT = {"volume_id": ref("volume")}


def problems(made):
    template = hot({"port": port(), "volume": volume(), "it": made})
    return [problem.message for problem in examine(Bundle(template, {}, (), {}), Limits()).errors]


@pytest.mark.parametrize(
    ("made", "words"),
    [
        (server(image=None), "nothing to boot from"),
        (server(block_device_mapping_v2=[_ROOT]), "several things to boot from"),
        (booting({"image": "cirros"}), "needs a volume_size"),
        (booting(_ROOT | {"snapshot_id": "s"}), "exactly one of"),
        (booting(_ROOT | {"volume_type": "fast"}), "volume_type is for"),
        (booting(_ROOT, block_device_mapping=[_ROOT | {"device_name": "vda"}]), "not both"),
        (server(networks=[{"fixed_ip": "10.0.0.9"}]), "needs a network"),
        (server(networks=[{"allocate_network": "auto"}, {"network": "private"}]), "only entry"),
        (server(networks=[{"port": ref("port"), "fixed_ip": "10.0.0.9"}]), "its own address"),
        (server(networks=[{"port": ref("port")}], security_groups=["default"]), "its own security groups"),
        (server(networks=[{"port": ref("port"), "port_extra_properties": _OFF}]), "its own settings"),
        (server(networks=[{"subnet": "s", "port_extra_properties": {"no_fixed_ips": True}}]), "no_fixed_ips"),
        (server(admin_user="ops", user_data_format="RAW"), "cannot take effect"),
        (server(metadata={"hearth-ledger": "x"}), "Hearth's own"),
        (server(tags=[str(number) for number in range(49)]), "48 tags"),
        (server(reservation_id="r-1"), "not supported"),
        (resource("OS::Cinder::Volume", {"image": "cirros"}), "size is required"),
        (volume(image="cirros", snapshot_id="s"), "one source"),
        (volume(multiattach=True), "volume_type"),
        (resource("OS::Cinder::VolumeType", {"name": "t", "projects": ["p"]}), "is_public"),
        (resource("OS::Glance::WebImage", _IMAGE | {"members": ["p"]}), "shared"),
        (resource("OS::Glance::WebImage", _IMAGE | {"container_format": "ami"}), "must equal"),
        (resource("OS::Glance::WebImage", _IMAGE | {"extra_properties": {"min_ram": 1}}), "property min_ram"),
        (resource("OS::Glance::WebImage", _IMAGE | {"extra_properties": {"tags": "a"}}), "property tags"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_mistake_is_named_before_the_cloud_is_touched(made, words):
    (message,) = problems(made)
    assert words in message


@pytest.mark.parametrize(
    "made",
    [
        server(networks=[{"port": ref("port"), "port_extra_properties": {}}]),
        resource("OS::Glance::WebImage", _IMAGE | {"extra_properties": {"os_distro": "cirros"}}),
    ],
)
def test_a_value_that_contradicts_nothing_is_accepted(made):
    assert problems(made) == []
