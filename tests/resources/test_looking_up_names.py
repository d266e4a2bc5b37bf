import pytest

from hearth.cloud.client import Cloud
from hearth.cloud.traffic import Channels
from hearth.resources.api import Blocked
from hearth.resources.helpers.lookups import FINDERS
from tests.support.compute import unique


async def find(cloud, kind, value, *, admin=False):
    transport = cloud.transport(cloud.admin_clouds_yaml if admin else None)
    return await FINDERS[kind](Cloud(await Channels().open(transport)), value)


def image(hand, **fields):
    made = hand.call("image", "POST", body={"disk_format": "raw", "container_format": "bare", **fields})["id"]
    hand.made.append((hand, "image", made))
    return made


@pytest.mark.parametrize("spelling", ["{}:22.04", "in:{},b", "{} (a+b)*", "['{}']"])
async def test_a_name_is_matched_letter_for_letter(openstack, hand, spelling):
    name = spelling.format(unique())
    made = {
        "image": image(hand, name=name),
        "volume": hand.make("volume", "available", name=name, size=1),
        "server_group": hand.make("server_group", name=name, policy="affinity"),
    }
    for kind, object_id in made.items():
        assert await find(openstack, kind, name) == object_id
        for other in (name.upper(), name[:-1]):
            with pytest.raises(Blocked, match="has the name or id"):
                await find(openstack, kind, other)


@pytest.mark.parametrize("kind", ["network", "image", "keypair"])
async def test_an_empty_name_finds_nothing(simulated, kind):
    with pytest.raises(Blocked) as raised:
        await find(simulated, kind, "")
    assert raised.value.reason == "ReferenceNotFound"


@pytest.mark.parametrize(
    ("sort", "fields"), [("hidden", {"os_hidden": True}), ("community", {"visibility": "community"})]
)
async def test_an_image_that_is_not_listed_is_found_by_its_id_alone(openstack, hand, sort, fields):
    name = unique()
    made = image(hand if sort == "hidden" else hand.admin, name=name, **fields)
    with pytest.raises(Blocked, match=rf"A {sort} image has that name \({made}\)"):
        await find(openstack, "image", name)
    assert await find(openstack, "image", made) == made


async def test_an_admin_finds_private_flavors_and_volume_types(openstack, hand):
    name = unique()
    flavor = hand.admin.make(
        "flavor", name=name, vcpus=1, ram=64, disk=1, **{"os-flavor-access:is_public": False}
    )
    volume_type = hand.admin.make("volume_type", name=name, **{"os-volume-type-access:is_public": False})
    for kind, object_id in (("flavor", flavor), ("volume_type", volume_type)):
        assert await find(openstack, kind, name, admin=True) == object_id
        with pytest.raises(Blocked):
            await find(openstack, kind, name)


async def test_another_projects_object_counts_for_an_admin_only_if_it_is_the_only_one(openstack):
    name, made = unique(), []
    try:
        for admin in (False, True):
            made.append(
                openstack.post("network", "/networks", {"network": {"name": name}}, admin=admin)["network"][
                    "id"
                ]
            )
            assert await find(openstack, "network", name, admin=True) == made[-1]
    finally:
        for network in made:
            openstack.delete("network", f"/networks/{network}", admin=True)


@pytest.mark.parametrize("openstack", ["strict_lab"], indirect=True)
async def test_an_object_beyond_the_first_page_is_found(openstack, hand):
    names = [unique() for _ in range(5)]
    groups = [hand.make("server_group", name=name, policy="affinity") for name in names]
    types = [hand.admin.make("volume_type", name=name) for name in names]
    for at in (0, -1):
        assert await find(openstack, "server_group", names[at]) == groups[at]
        assert await find(openstack, "volume_type", names[at]) == types[at]


async def test_a_project_is_named_within_its_domain_and_only_by_an_admin(lab):
    name = lab.get("identity", f"/projects/{lab.project_id}", admin=True)["project"]["name"]
    assert await find(lab, "project", f"{name}{{Default}}", admin=True) == lab.project_id
    with pytest.raises(Blocked, match="No domain"):
        await find(lab, "project", f"{name}{{nowhere}}", admin=True)
    with pytest.raises(Blocked, match="Give the id"):
        await find(lab, "project", name)
