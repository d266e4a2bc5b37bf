"""Nova accepts the delete either way. What it leaves behind differs."""

from tests.sandbox.contract.project import boot_from, has
from tests.support.waiting import eventually


def test_without_cinder_the_server_goes_and_its_volume_stays_attached(project):
    nova, cinder, volume = project.nova, project.cinder, project.volume(imageRef=project.image)
    server = project.server(**boot_from(volume, delete_on_termination=True))
    with project.cloud.outage("cinder-api"):
        nova.answers(204, "DELETE", server["path"])
        nova.goes(server["path"])
    has(cinder.get(volume["path"]), status="in-use")
    cinder.answers(400, "DELETE", volume["path"])
    (link,) = cinder.get("/attachments", volume_id=volume["id"])
    has(link, instance=server["id"], status="attached")
    cinder.answers(200, "DELETE", f"/attachments/{link['id']}")
    has(cinder.get(volume["path"]), status="available")


def test_without_neutron_the_server_falls_into_error_and_must_be_deleted_again(project):
    nova, port = project.nova, project.port()
    server = project.server(networks=[{"port": port["id"]}])
    with project.cloud.outage("neutron-api"):
        nova.answers(500, "GET", server["path"])
        nova.answers(500, "GET", "/servers/detail")
        nova.answers(204, "DELETE", server["path"])
        eventually(lambda: server["id"] in nova.ids("/servers", status="ERROR"), 120)
    failed = nova.get(server["path"])
    has(failed, status="ERROR", **{"OS-EXT-STS:task_state": None})
    assert "ConnectFailure" in failed["fault"]["message"]
    project.neutron.answers(403, "DELETE", port["path"])
    nova.answers(204, "DELETE", server["path"])
    nova.goes(server["path"])
    project.neutron.answers(204, "DELETE", port["path"])
