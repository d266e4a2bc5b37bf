from tests.sandbox.contract.project import has, unique


def test_an_image_is_queued_until_it_has_content(project):
    glance, name = project.glance, unique()
    glance.answers(400, "POST", "/images", {"count": 1})
    glance.answers(403, "POST", "/images", {"visibility": "public"})
    image = glance.make("/images", None, name=name, disk_format="raw", container_format="bare", origin=name)
    has(
        image,
        status="queued",
        size=None,
        visibility="shared",
        protected=False,
        owner=project.cloud.project_id,
    )
    glance.answers(409, "POST", "/images", {"id": image["id"]})
    assert [found["id"] for found in glance.get("/images", origin=name)["images"]] == [image["id"]]
    glance.answers(400, "GET", "/images", query={"name": f"{name}:1"})
    assert len(glance.get("/images", name=f"eq:{name}")["images"]) == 1
    glance.other.answers(404, "GET", image["path"])
    ftp = {"method": {"name": "web-download", "uri": "ftp://127.0.0.1/image"}}
    glance.answers(400, "POST", f"{image['path']}/import", ftp)
    project.nova.answers(400, "POST", "/servers", {"server": project.server_fields(imageRef=image["id"])})
    glance.answers(204, "DELETE", image["path"])
    glance.answers(409, "POST", "/images", {"id": image["id"]})
