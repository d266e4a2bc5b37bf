import json

from tests.sandbox.contract.project import MISSING, has, unique


def test_a_volume_is_checked_before_it_is_made(project):
    for status, fields in (
        (400, {"size": 0}),
        (400, {"size": None}),
        (400, {"colour": "red"}),
        (400, {"metadata": {"count": 1}}),
        (400, {"multiattach": True}),
        (400, {"availability_zone": "moon"}),
        (400, {"imageRef": MISSING}),
        (404, {"volume_type": "gold"}),
        (404, {"snapshot_id": MISSING}),
    ):
        project.cinder.answers(status, "POST", "/volumes", {"volume": {"size": 1} | fields})


def test_a_volume_is_found_by_its_metadata(project):
    cinder, marker = project.cinder, {"example.org/marker": unique()}
    volume = project.volume(metadata=marker | {"more": "x"}, imageRef=project.image)
    has(volume, name=None, bootable="true", volume_type="__DEFAULT__", attachments=[], multiattach=False)
    assert cinder.ids("/volumes/detail", metadata=json.dumps(marker)) == [volume["id"]]
    assert cinder.ids("/volumes", metadata=json.dumps(marker | {"more": "y"})) == []
    assert cinder.ids("/volumes", metadata="{malformed") == []
    cinder.answers(400, "GET", "/volumes", query={"id": volume["id"]})
    cinder.answers(400, "GET", "/volumes", query={"description": "x"})
    cinder.answers(200, "DELETE", f"{volume['path']}/metadata/more")
    cinder.answers(404, "DELETE", f"{volume['path']}/metadata/more")
    assert cinder.answers(200, "POST", f"{volume['path']}/metadata", {"metadata": {"a": "b"}}) == marker | {
        "a": "b"
    }
    has(project.volume(source_volid=volume["id"]), metadata={}, bootable="true")


def test_a_volume_is_extended_and_made_read_only(project):
    cinder, volume = project.cinder, project.volume()
    action = f"{volume['path']}/action"
    cinder.answers(400, "POST", action, {"os-extend": {"new_size": 1}})
    cinder.answers(202, "POST", action, {"os-extend": {"new_size": 2}})
    has(cinder.reaches(volume["path"], "available"), size=2)
    cinder.answers(202, "POST", action, {"os-update_readonly_flag": {"readonly": True}})
    has(cinder.get(volume["path"]), metadata={"readonly": "True"})


def test_a_snapshot_holds_its_volume_unless_the_delete_cascades(project):
    cinder, volume = project.cinder, project.volume()
    snapshot = cinder.make("/snapshots", "snapshot", volume_id=volume["id"])
    has(snapshot, status="creating", size=1)
    cinder.reaches(snapshot["path"], "available")
    assert cinder.ids("/snapshots", volume_id=volume["id"]) == [snapshot["id"]]
    assert snapshot["id"] not in cinder.answers(400, "DELETE", volume["path"], kind="badRequest").detail
    cinder.answers(202, "DELETE", volume["path"], query={"cascade": "true"})
    cinder.goes(volume["path"])
    cinder.answers(404, "GET", snapshot["path"])


def test_only_an_admin_gets_a_volume_out_of_error_deleting(project):
    cinder, volume = project.cinder, project.volume(metadata={"lab_fail": "delete"})
    action, reset = f"{volume['path']}/action", {"os-reset_status": {"status": "available"}}
    cinder.answers(202, "DELETE", volume["path"])
    cinder.reaches(volume["path"], "error_deleting")
    cinder.answers(400, "DELETE", volume["path"])
    cinder.answers(403, "POST", action, reset)
    cinder.answers(403, "POST", action, {"os-force_delete": {}})
    cinder.answers(200, "DELETE", f"{volume['path']}/metadata/lab_fail")
    cinder.admin.answers(202, "POST", action, reset)
    cinder.answers(202, "DELETE", volume["path"])


def test_a_volume_that_failed_can_be_deleted(project):
    volume = project.cinder.make("/volumes", "volume", size=1, metadata={"lab_fail": "create"})
    has(volume, status="creating")
    project.cinder.reaches(volume["path"], "error")
    project.cinder.answers(202, "DELETE", volume["path"])


def test_a_private_volume_type_is_given_to_projects_and_held_by_volumes(project):
    cinder, admin = project.cinder, project.cinder.admin
    fields = {
        "name": unique(),
        "os-volume-type-access:is_public": False,
        "extra_specs": {"multiattach": "<is> True"},
    }
    cinder.answers(403, "POST", "/types", {"volume_type": fields})
    kind = admin.make("/types", "volume_type", **fields)
    admin.answers(409, "POST", "/types", {"volume_type": fields})
    cinder.answers(404, "GET", kind["path"])
    access = {"addProjectAccess": {"project": project.cloud.project_id}}
    admin.answers(202, "POST", f"{kind['path']}/action", access)
    admin.answers(409, "POST", f"{kind['path']}/action", access)
    has(project.volume(volume_type=kind["name"]), volume_type=kind["name"], multiattach=True)
    admin.answers(400, "DELETE", kind["path"])
