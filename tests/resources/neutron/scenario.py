"""Short templates of Neutron's types, and a plain view of the objects that they make."""

from hearth.cloud.markers import unmarked
from hearth.resources.catalog import find_type
from tests.resources.table.cases import template, type_name

__all__ = ["Neutron", "template", "view"]


class Neutron:
    """Neutron as someone other than the Stack uses it. `kind` is a path's first part, such as `ports`."""

    def __init__(self, cloud, admin=False):
        self.cloud, self.admin = cloud, admin

    def call(self, method, path, body=None, **query):
        return self.cloud.expect("network", method, path, body, query=query, admin=self.admin)

    def list(self, kind, **query):
        return _unwrap(self.call("GET", f"/{kind}", **query))

    def get(self, kind, object_id):
        reply = self.cloud.call("network", "GET", f"/{kind}/{object_id}", admin=self.admin)
        assert reply.status in (200, 404)
        return _unwrap(reply.body) if reply.status == 200 else None

    def make(self, kind, **fields):
        return _unwrap(self.call("POST", f"/{kind}", {_singular(kind): fields}))["id"]

    def change(self, kind, object_id, **fields):
        self.call("PUT", f"/{kind}/{object_id}", {_singular(kind): fields})

    def remove(self, kind, object_id):
        self.call("DELETE", f"/{kind}/{object_id}")

    def act(self, kind, object_id, action, **body):
        return self.call("PUT", f"/{kind}/{object_id}/{action}", body)

    def public(self):
        return self.list("networks", name="public")[0]["id"]

    def objects(self, rows, ids):
        """The cloud's object for each row that has one, as it is, with one call for each kind."""
        paths = {name: found.path[1:] for name, row in rows.items() if (found := _collection(row))}
        listed = [
            item
            for path in set(paths.values())
            for item in self.list(path, id=[ids[name] for name in paths if paths[name] == path])
        ]
        listed += [rule for item in listed for rule in item.get("rules", ())]
        by_id = {item["id"]: item for item in listed}
        return {name: by_id[ids[name]] for name in rows if ids[name] in by_id}


def view(found):
    """An object without its marker, with a few more fields that are short to write down."""
    shown = unmarked(found)
    shown["tags"] = sorted(shown.get("tags") or ())
    if isinstance(found.get("fixed_ips"), list):
        shown["ipv4"] = sorted(ip["ip_address"] for ip in found["fixed_ips"] if ":" not in ip["ip_address"])
        shown["ipv4_count"] = len(shown["ipv4"])
    if "external_gateway_info" in found:
        gateway = found["external_gateway_info"] or {}
        shown |= {"gateway": gateway.get("network_id"), "snat": gateway.get("enable_snat")}
        shown["next_hops"] = sorted(route["nexthop"] for route in found["routes"])
    if isinstance(found.get("security_group_rules"), list):
        shown["rules"] = sorted(map(_rule, found["security_group_rules"]))
    return shown


def _rule(rule):
    first_port = rule["port_range_min"] != 1 and rule["port_range_min"]
    words = (first_port, rule["remote_group_id"] and "group", unmarked(rule)["description"])
    return " ".join((rule["direction"], rule["ethertype"], *(str(word) for word in words if word)))


def _collection(row):
    return find_type(type_name(row)).collection


def _singular(kind):
    return kind.rpartition("/")[2].replace("-", "_").replace("policies", "policy").removesuffix("s")


def _unwrap(body):
    return next(value for key, value in body.items() if not key.endswith("_links"))
