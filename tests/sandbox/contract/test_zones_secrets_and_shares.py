"""The rules of Designate, Barbican and Manila that Hearth's types rely on."""

import pytest

from hearth.cloud.errors import NotFound, Unavailable
from hearth.cloud.services import barbican, designate, manila
from hearth.cloud.wire import Api
from tests.sandbox.contract.project import MISSING, Service, has, unique
from tests.support.waiting import eventually


def only_its_own_404_has_the_words(service, collections):
    unknown = service.answers(404, "GET", f"/nothing/{MISSING}")
    assert isinstance(unknown, Unavailable)
    for collection in collections:
        for method in ("GET", "DELETE"):
            error = service.answers(404, method, collection.at(MISSING))
            assert isinstance(error, NotFound) and error.names(collection.missing), (
                method,
                collection,
                error,
            )


@pytest.mark.uses("designate")
def test_a_zone_takes_its_records_along_and_not_its_subzones(project):
    dns, name = Service(project.cloud, Api.DNS, project), f"{unique()}.example."
    only_its_own_404_has_the_words(dns, [designate.ZONES, designate.record_sets_of(MISSING)])
    fields = {"name": name, "email": "a@example.org"}
    dns.answers(400, "POST", "/zones", fields | {"description": "x" * 161})
    dns.answers(400, "POST", "/zones", fields | {"masters": ["192.0.2.1"]})
    zone = dns.make("/zones", "", **fields)
    has(zone, status="PENDING", action="CREATE", ttl=3600, description=None)
    dns.answers(409, "POST", "/zones", fields, kind="duplicate_zone")

    path, www = f"{zone['path']}/recordsets", {"name": f"www.{name}", "type": "A", "records": ["192.0.2.1"]}
    record = dns.make(path, "", **www, description="a [tag]")
    dns.answers(409, "POST", path, www, kind="duplicate_recordset")
    alias = www | {"type": "CNAME", "records": ["a.example."]}
    dns.answers(400, "POST", path, alias, kind="invalid_recordset_location")
    assert sorted(each["type"] for each in dns.get(path, limit="max")["recordsets"]) == ["A", "NS", "SOA"]
    assert [each["id"] for each in dns.get("/recordsets", description="*[tag]")["recordsets"]] == [
        record["id"]
    ]

    below = dns.make("/zones", "", **fields | {"name": f"sub.{name}"})
    dns.answers(400, "DELETE", zone["path"], kind="zone_has_sub_zone")
    dns.remove(below["path"])
    dns.remove(zone["path"])
    dns.answers(404, "GET", record["path"])


@pytest.mark.uses("barbican")
def test_nothing_keeps_a_secret_and_an_orders_key_outlasts_it(project):
    vault = Service(project.cloud, Api.KEY_MANAGER, project)
    only_its_own_404_has_the_words(vault, [barbican.SECRETS, barbican.CONTAINERS, barbican.ORDERS])

    def path_of(url):
        project.callback(vault.remove, path := "/" + "/".join(url.split("/")[-2:]))
        return path

    vault.answers(400, "POST", "/secrets", {"payload": "x"})
    vault.answers(400, "POST", "/secrets", {"expiration": "2017-01-01T00:00:00"})
    url = vault.answers(201, "POST", "/secrets", {"payload": " text\n", "payload_content_type": "text/plain"})
    secret = path_of(url)
    vault.answers(406, "GET", f"{secret}/payload")
    assert project.cloud.get(Api.KEY_MANAGER, f"{secret}/payload", headers={"Accept": "text/plain"}) == "text"
    vault.answers(201, "PUT", f"{secret}/metadata", {"metadata": {"A": "b"}})
    assert vault.get(f"{secret}/metadata") == {"a": "b"} and "metadata" not in vault.get(secret)

    by_id = {"type": "generic", "secret_refs": [{"name": "a", "secret_ref": barbican.id_in(url)}]}
    vault.answers(400, "POST", "/containers", by_id)
    held = {"type": "generic", "secret_refs": [{"name": "a", "secret_ref": url}]}
    container = path_of(vault.answers(201, "POST", "/containers", held))
    user = {"service": "image", "resource_type": "image", "resource_id": "x"}
    vault.answers(200, "POST", f"{secret}/consumers", user)
    has(vault.get(f"{secret}/consumers")["consumers"][0], **user)
    vault.answers(204, "DELETE", secret)
    has(vault.get(container), secret_refs=[])

    meta = {"algorithm": "rsa", "bit_length": 2048, "metadata": {"a": "b"}}
    for word, count in (("pass_phrase", 2), ("passphrase", 3)):
        order = path_of(
            vault.answers(202, "POST", "/orders", {"type": "asymmetric", "meta": meta | {word: "x"}})
        )
        filled = vault.reaches(order, "ACTIVE")
        has(filled["meta"], **meta)
        vault.answers(204, "DELETE", order)
        keys = [
            path_of(each["secret_ref"]) for each in vault.get(path_of(filled["container_ref"]))["secret_refs"]
        ]
        assert [vault.get(f"{key}/metadata") for key in keys] == [{}] * count


@pytest.mark.uses("manila")
def test_a_share_server_fixes_its_network_and_outlasts_its_shares(project):
    files, subnet = Service(project.cloud, Api.SHARES, project, version=manila.VERSION), project.subnet()
    kinds = [manila.SHARES, manila.SHARE_NETWORKS, manila.SECURITY_SERVICES, manila.SHARE_TYPES]
    only_its_own_404_has_the_words(files.admin, kinds)
    service = files.make("/security-services", "security_service", type="ldap", password="shown")
    has(service, password="shown")
    place = {"neutron_net_id": subnet["network_id"], "neutron_subnet_id": subnet["id"]}
    network = files.make("/share-networks", "share_network", **place)
    named = {"security_service_id": service["id"]}
    files.answers(200, "POST", f"{network['path']}/action", {"add_security_service": named})
    assert files.ids("/security-services/detail", share_network_id=network["id"]) == [service["id"]]
    assert files.ids("/share-networks/detail", limit="1000", **named) == [network["id"]]
    for path in ("/share-networks/detail", "/security-services/detail"):
        assert files.ids(path, offset="1", limit="1000") == []
    files.answers(403, "DELETE", service["path"])

    fields = {"share_proto": "NFS", "size": 1, "share_type": "networked"}
    files.answers(400, "POST", "/shares", {"share": fields})
    share = files.make("/shares", "share", **fields, share_network_id=network["id"])
    files.reaches(share["path"], "available")
    assert files.ids("/shares/detail", offset="1") == [share["id"]]
    assert files.ids("/shares/detail", offset="1", limit="1000") == []
    files.answers(409, "DELETE", network["path"])
    rule = {"allow_access": {"access_type": "user", "access_to": "alice"}}
    files.answers(200, "POST", f"{share['path']}/action", rule)
    files.answers(400, "POST", f"{share['path']}/action", rule)
    eventually(
        lambda: files.at("2.45").get("/share-access-rules", share_id=share["id"])[0]["state"] == "error"
    )
    snapshot = files.make("/snapshots", "snapshot", share_id=share["id"])
    assert files.ids("/snapshots/detail", offset="1", limit="1000") == []
    files.answers(403, "DELETE", share["path"])
    files.remove(snapshot["path"])
    files.remove(share["path"])

    for request in (
        ("PUT", service["path"], {"security_service": {"user": "other"}}),
        ("PUT", network["path"], {"share_network": place}),
    ):
        assert "share server" in files.answers(403, *request).detail
    assert project.neutron.ids("/ports", device_owner="manila:share")
    files.answers(202, "DELETE", network["path"])
    files.answers(404, "GET", network["path"])
    eventually(lambda: not project.neutron.ids("/ports", device_owner="manila:share"))
