from tests.sandbox.contract.project import MISSING, boot_from, has, unique
from tests.support.waiting import eventually


def test_a_server_is_checked_before_it_is_made(project):
    nova, taken, bare = project.nova, project.port(device_id=MISSING), project.network()
    image = {"source_type": "image", "destination_type": "local", "uuid": project.image, "boot_index": 0}
    blank = {"source_type": "blank", "destination_type": "volume", "volume_size": 1, "boot_index": -1}
    for status, fields in (
        (400, {"block_device_mapping_v2": [blank]}),
        (400, {"block_device_mapping_v2": [image, blank | {"destination_type": "local"}]}),
        (400, {"colour": "red"}),
        (400, {"metadata": {"a/b": "c"}}),
        (400, {"tags": ["a,b"]}),
        (400, {"personality": []}),
        (400, {"key_name": "nobody"}),
        (400, {"imageRef": MISSING}),
        (400, {"imageRef": ""}),
        (400, {"flavorRef": "none"}),
        (400, {"availability_zone": "moon"}),
        (400, {"security_groups": [{"name": "none"}], "networks": [{"uuid": project.private}]}),
        (400, {"networks": [{"port": MISSING}]}),
        (400, {"networks": [{"uuid": bare["id"]}]}),
        (409, {"networks": [{"port": taken["id"]}]}),
        (409, {"networks": "auto"}),
        (400, boot_from({"id": MISSING})),
        (400, boot_from(project.volume())),
    ):
        nova.answers(status, "POST", "/servers", {"server": project.server_fields(**fields)})
    nova.at("2.51").answers(400, "POST", "/servers", {"server": project.server_fields(tags=["a"])})
    without_networks = {"server": {"name": "contract", "flavorRef": "1", "imageRef": project.image}}
    nova.answers(400, "POST", "/servers", without_networks)
    nova.at("2.36").answers(409, "POST", "/servers", without_networks)


def test_a_server_is_found_by_tag_changed_locked_and_deleted(project):
    nova, neutron, tag, port = project.nova, project.neutron, unique(), project.port()
    networks = [{"port": port["id"]}, {"uuid": project.private}]
    server = project.server(tags=[tag], networks=networks, metadata={"a": "1"})
    path, action = server["path"], f"{server['path']}/action"
    has(server, locked=False, tags=[tag], description=None, key_name=None, config_drive="")
    has(server["flavor"], original_name="m1.tiny")
    assert nova.ids("/servers", tags=tag.upper()) == [server["id"]]
    assert server["id"] in nova.at("2.25").ids("/servers", tags="ignored")
    nova.answers(400, "GET", "/servers", query={"colour": "red"})
    nova.other.answers(404, "GET", path)
    assert len(server["addresses"]["private"]) == len(neutron.ids("/ports", device_id=server["id"])) == 2
    neutron.answers(403, "DELETE", port["path"])

    has(nova.answers(200, "PUT", path, {"server": {"name": "renamed"}}), name="renamed")
    assert nova.answers(200, "POST", f"{path}/metadata", {"metadata": {"b": "2"}}) == {"a": "1", "b": "2"}
    nova.answers(400, "POST", action, {"resize": {"flavorRef": "1"}})
    nova.answers(409, "POST", action, {"confirmResize": None})
    has(nova.answers(202, "POST", action, {"rebuild": {"imageRef": project.image}}), status="REBUILD")
    nova.reaches(path, "ACTIVE")

    nova.admin.answers(202, "POST", action, {"lock": {"locked_reason": "audit"}})
    project.callback(nova.admin.call, "POST", action, {"unlock": None})
    has(nova.get(path), locked=True, locked_reason="audit")
    nova.answers(409, "DELETE", path)
    nova.answers(409, "POST", action, {"forceDelete": None})
    nova.answers(409, "PUT", f"{path}/metadata", {"metadata": {}})
    nova.answers(403, "POST", action, {"unlock": None})
    nova.admin.answers(202, "POST", action, {"unlock": None})

    nova.answers(204, "DELETE", path)
    nova.goes(path)
    assert neutron.ids("/ports", device_id=server["id"]) == nova.ids("/servers", tags=tag) == []
    has(neutron.get(port["path"]), device_id="", device_owner="")


def test_a_resize_waits_to_be_confirmed(project):
    nova, path = project.nova, project.server()["path"]
    nova.answers(202, "POST", f"{path}/action", {"resize": {"flavorRef": "2"}})
    has(nova.reaches(path, "VERIFY_RESIZE")["flavor"], original_name="m1.small")
    nova.answers(409, "PUT", f"{path}/metadata", {"metadata": {}})
    nova.answers(204, "POST", f"{path}/action", {"confirmResize": None})
    has(nova.reaches(path, "ACTIVE")["flavor"], original_name="m1.small")


def test_volumes_and_ports_are_attached_and_detached(project):
    nova, cinder, port = project.nova, project.cinder, project.port()
    root, data = project.volume(imageRef=project.image), project.volume()
    server = project.server(**boot_from(root, delete_on_termination=True))
    has(server, image="", addresses={})
    volumes, interfaces = f"{server['path']}/os-volume_attachments", f"{server['path']}/os-interface"
    body = {"volumeAttachment": {"volumeId": data["id"], "device": "/dev/vdz"}}
    has(nova.answers(200, "POST", volumes, body), device="/dev/sdz", volumeId=data["id"])
    (link,) = cinder.reaches(data["path"], "in-use")["attachments"]
    has(link, server_id=server["id"], device="/dev/sdz")
    nova.answers(400, "POST", volumes, body)
    cinder.answers(400, "DELETE", data["path"])
    cinder.answers(409, "DELETE", f"/attachments/{link['attachment_id']}")
    cinder.answers(400, "POST", "/snapshots", {"snapshot": {"volume_id": data["id"]}})
    nova.answers(400, "DELETE", f"{volumes}/{root['id']}")
    nova.answers(202, "DELETE", f"{volumes}/{data['id']}")
    cinder.reaches(data["path"], "available")
    nova.goes(f"{volumes}/{data['id']}")

    attachment = {"interfaceAttachment": {"port_id": port["id"]}}
    has(nova.answers(200, "POST", interfaces, attachment), port_id=port["id"], net_id=project.private)
    nova.answers(409, "POST", interfaces, attachment)
    nova.answers(202, "DELETE", f"{interfaces}/{port['id']}")
    eventually(lambda: project.neutron.get(port["path"])["device_id"] == "")
    nova.answers(202, "DELETE", f"{interfaces}/{MISSING}")

    nova.answers(204, "DELETE", server["path"])
    cinder.goes(root["path"])


def test_a_server_that_cannot_be_built_ends_in_error_with_a_fault(project):
    nova = project.nova
    server = nova.make("/servers", "server", **project.server_fields(networks=[{"uuid": project.public}]))
    assert nova.reaches(server["path"], "ERROR")["fault"]["message"]
    nova.answers(409, "PUT", f"{server['path']}/tags", {"tags": []})
    nova.answers(409, "POST", f"{server['path']}/os-interface", {"interfaceAttachment": {}})
    nova.answers(204, "DELETE", server["path"])


def test_a_keypair_belongs_to_its_user_and_is_generated_only_by_old_microversions(project):
    nova, name = project.nova, unique()
    nova.at("2.92").answers(400, "POST", "/os-keypairs", {"keypair": {"name": name}})
    nova.answers(400, "POST", "/os-keypairs", {"keypair": {"name": name, "public_key": "not a key"}})
    nova.answers(400, "POST", "/os-keypairs", {"keypair": {"name": "with.dot"}})
    keypair = nova.make("/os-keypairs", "keypair", name=name)
    assert "PRIVATE KEY" in keypair["private_key"]
    assert "private_key" not in nova.get(keypair["path"])
    nova.answers(
        409, "POST", "/os-keypairs", {"keypair": {"name": name, "public_key": keypair["public_key"]}}
    )
    nova.other.answers(404, "GET", keypair["path"])
    nova.answers(204, "DELETE", keypair["path"])


def test_server_groups_change_shape_with_the_microversion(project):
    nova = project.nova
    nova.answers(400, "POST", "/os-server-groups", {"server_group": {"name": "g", "policies": ["affinity"]}})
    group = nova.make("/os-server-groups", "server_group", name="g", policy="affinity")
    has(group, policy="affinity", rules={}, members=[])
    has(nova.at("2.63").get(group["path"]), policies=["affinity"])
    nova.answers(204, "DELETE", group["path"])


def test_a_private_flavor_is_given_to_projects(project):
    nova, admin = project.nova, project.nova.admin
    fields = {"name": unique(), "ram": 64, "vcpus": 1, "disk": 1, "os-flavor-access:is_public": False}
    nova.answers(403, "POST", "/flavors", {"flavor": fields})
    flavor = admin.make("/flavors", "flavor", **fields)
    admin.answers(409, "POST", "/flavors", {"flavor": fields})
    assert flavor["id"] not in nova.ids("/flavors")
    admin.answers(200, "POST", f"{flavor['path']}/os-extra_specs", {"extra_specs": {"a": "b"}})
    admin.answers(
        200, "POST", f"{flavor['path']}/action", {"addTenantAccess": {"tenant": project.cloud.project_id}}
    )
    has(nova.get(flavor["path"]), extra_specs={"a": "b"}, swap=0)
    admin.answers(202, "DELETE", flavor["path"])
