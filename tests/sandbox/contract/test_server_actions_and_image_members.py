from tests.sandbox.contract.project import boot_from, has, unique
from tests.support.waiting import eventually


def test_a_server_takes_a_password_and_is_copied_to_an_image(project):
    nova, name, server = project.nova, unique(), project.server()
    nova.answers(202, "POST", f"{server['path']}/action", {"changePassword": {"adminPass": "s3cret"}})
    eventually(lambda: not nova.get(server["path"])["OS-EXT-STS:task_state"])
    image = "/images/" + nova.answers(
        202, "POST", f"{server['path']}/action", {"createImage": {"name": name}}
    )
    project.callback(project.glance.remove, image)
    has(project.glance.reaches(image, "active"), name=name, instance_uuid=server["id"], visibility="private")


def test_a_server_on_a_volume_is_rebuilt_from_the_image_in_that_volume(project):
    server = project.server(**boot_from(project.volume(imageRef=project.image)))
    project.nova.answers(202, "POST", f"{server['path']}/action", {"rebuild": {"imageRef": project.image}})
    has(project.nova.reaches(server["path"], "ACTIVE"), image="")


def test_only_a_shared_image_has_members(project):
    glance, other = project.glance, project.cloud.other.project_id
    glance.answers(403, "GET", glance.make("/images", None, visibility="private")["path"] + "/members")
    members = glance.make("/images", None)["path"] + "/members"
    has(glance.answers(200, "POST", members, {"member": other}), member_id=other, status="pending")
    glance.answers(409, "POST", members, {"member": other})
    assert [member["member_id"] for member in glance.call("GET", members).body["members"]] == [other]
    glance.answers(204, "DELETE", f"{members}/{other}")
    glance.answers(404, "DELETE", f"{members}/{other}")
