"""Describes a Stack's objects without what is drawn by chance, so that two clouds can be compared."""

import base64
import json
import re
from collections import Counter

from hearth.resources.aws.vpc import MainRouter
from hearth.resources.swift.mailbox import is_mailbox

MAILBOXES = "mailboxes"
"""In `apart`, it leaves out whole rows."""

# Times, counters, and what the cloud picks or remembers by itself.
_CHANCE = {
    *("created_at", "updated_at", "created", "updated", "launched_at", "attached_at", "revision_number"),
    *("actions", "fault", "hostname", "provider:segmentation_id", "fingerprint", "device", "checksum"),
    *("_serial", "_turn", "_scheduled", "_addresses", "_ips", "_meaning", "_before", "_confirmed", "_slot"),
    *("_objects", "_reverted_to"),
}
_WORD = re.compile(
    r"[0-9a-f]{8}-[0-9a-f-]{27}|\b[0-9a-f]{32}\b|\d+\.\d+\.\d+\.\d+|fa:16:3e(?::[0-9a-f]{2}){3}"
)
_GENERATED = re.compile(
    r'(?<=/signals/)[\w/-]+|(?<=[" ][sS]i-)[\w-]+|hearth-[a-z0-9]{12}(-[a-z0-9]{10})?'
    r"|(?<=[-/])[a-z0-9]{12}\b|ssh-ed25519 \S+ generated"
)
# A MIME boundary, and the agent's settings, which hold a drawn URL.
_DRAWN_IN_USER_DATA = re.compile(r"==[0-9a-f]{32}==|echo eyJ\S+")
_RANGES = {"subnets": "allocation_pools", "subnet_pools": "prefixes"}
_PART = re.compile(r"(?<=port-)[0-9a-f]{6,8}\b\+*")
_PORT_OF_SERVER = re.compile(r".*-port-\d$")
# The kits choose addresses below the allocation pools.
_CHOSEN = re.compile(r"10\.[123]\.0\.\d\d?|fa:16:3e:00:00:..")


def portrait(rows, records, foreign, texts, apart):
    """Ids and addresses read as the path that has them, unless the templates' `texts` choose them."""
    names = {row_id: row_id for _, row_id in foreign}
    newest_first = sorted(records, key=lambda record: -record.serial)  # a later one only borrows the id
    names |= {r.physical_id: f"<{_PART.sub('', r.path)}>" for r in newest_first if r.physical_id}
    # As in Heat, a VPC's router keeps its gateway once a public address has needed one.
    of_vpcs = {r.physical_id for r in records if r.type == MainRouter.name}
    for (table, row_id), row in rows.items():
        owner = names.get(row_id, "")
        if table == "ports":
            drawn = [row["mac_address"], *(fixed["ip_address"] for fixed in row["fixed_ips"])]
            names |= {
                each: f"<address of {owner}>"
                for each in drawn
                if not (_CHOSEN.fullmatch(each) and f'"{each}"' in texts)
            }
        elif table == "subnets" and row["subnetpool_id"]:
            pool = row["allocation_pools"][0]
            drawn = [row["cidr"].partition("/")[0], row["gateway_ip"], pool["start"], pool["end"]]
            names |= dict.fromkeys(drawn, f"<address of {owner}>")

    def named(match):
        return names.get(match[0], "<unrecorded>" if len(match[0]) == 36 else match[0])

    def describe(table, row):
        shown = {field: _ordered(field, row[field], names) for field in row.keys() - _CHANCE - apart}
        shown["description"] = shown.get("description") or ""
        if "metadata" in shown:
            shown["metadata"] = {
                k: k.startswith(("hearth-", "temp-url")) or v for k, v in shown["metadata"].items()
            }
        if table == "secret_orders":  # its marker is the first that it had, and its key may have a newer one
            shown["meta"] = row["meta"] | {"metadata": None}
        if "_part_of" in row:
            shown.pop("metadata", None)
        if table == "ports" and not row["device_id"]:  # only an admin can clear what a dead server left here
            del shown["status"], shown["binding:host_id"]
        if table == "ports" and "name" in shown:  # a server's port keeps its first name, as in Heat
            shown["name"] = _PORT_OF_SERVER.sub("", row["name"])
        if row["id"] in of_vpcs:
            shown = {field: value for field, value in shown.items() if "gateway" not in field}
        if table == "aggregates":  # its id is a number
            shown["id"] = names.get(row["id"], "<unrecorded>")
        if table == "pools":  # only a field of the create call; the listener says which pool it has
            del shown["listener_id"]
        if table == "servers":  # Nova copies a flavor at the boot, and keeps that copy
            shown["flavor"] = row["flavor"]["id"]
        if table == "servers" and "zone" in shown:  # an old Nova may have had to be told its default
            shown["zone"] = row["zone"] or "nova"
        if table == "security_group_rules" and row["protocol"] in ("6", "TCP"):  # a respelling is no update
            shown["protocol"] = "tcp"
        if ranges := _RANGES.get(table if not row.get("subnetpool_id") else ""):
            shown[ranges] = str(row[ranges]).replace(".", "_")  # these are nobody's addresses
        if shown.get("user_data"):
            shown["user_data"] = _DRAWN_IN_USER_DATA.sub("", base64.b64decode(row["user_data"]).decode())
        text = _WORD.sub(
            named, json.dumps([table, {k: v for k, v in shown.items() if v is not None}], sort_keys=True)
        )
        return _GENERATED.sub("*", _PART.sub("", text))

    def is_compared(key, row):
        if row.get("device_owner") == "network:router_gateway" and row["device_id"] in of_vpcs:
            return False
        return key not in foreign and not (MAILBOXES in apart and key[0] == "containers" and is_mailbox(row))

    return Counter(describe(key[0], row) for key, row in rows.items() if is_compared(key, row))


def _ordered(field, value, names):
    if not isinstance(value, list) or field == "dns_nameservers":
        return value
    return sorted(value, key=lambda item: _WORD.sub(lambda m: names.get(m[0], m[0]), str(item)))


def contrast(found, fresh):
    """The differences, in words."""
    lines, missing = [], [json.loads(text) for text in (fresh - found).elements()]
    for table, row in map(json.loads, (found - fresh).elements()):
        twin = next((each for each in missing if (each[0], each[1]["id"]) == (table, row["id"])), None)
        if twin is None:
            lines.append(f"one too many in {table}: {row}")
            continue
        missing.remove(twin)
        fields = [field for field in {**row, **twin[1]} if row.get(field) != twin[1].get(field)]
        lines += [f"{table} {row['id']} has {f} {row.get(f)!r}, not {twin[1].get(f)!r}" for f in fields]
    return "; ".join(lines + [f"missing from {table}: {row}" for table, row in missing])
