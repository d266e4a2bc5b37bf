"""What may be left in the cloud once several Stacks have been deleted."""

from hearth.cloud.markers import marker_of
from tests.simulation.links import LINK_TABLES

# Neutron has no way to change these.
MARKED_FOR_GOOD = ("security_group_rules", "metering_labels")


def is_frozen(row):
    """Nova refuses to change the tags of a server in these states."""
    return row.get("vm_state") not in (None, "active") or row.get("locked_by")


def leaks(rows, foreign, tenants, warden):
    warden.look()
    ledgers = {tenant.party.ledger: tenant for tenant in tenants}
    # A link goes with what it joins, and a backup is what `deletion_policy: Snapshot` asks for.
    left = {
        key: row
        for key, row in rows.items()
        if key not in foreign and key[0] not in (*LINK_TABLES, "backups")
    }

    def may_stay(table, object_id, row):
        known_as = object_id.rpartition("/")[2]
        if marker := marker_of(row):
            tenant = ledgers[marker.ledger]
            told = tenant.operator.let_go.get(known_as, ())
            spared = "Abandoned" in told or "MarkerKept" in told or (told and is_frozen(row))
            spared = spared or (table in MARKED_FOR_GOOD and (told or object_id in tenant.handed_out))
            return spared or tenant.never_knew(object_id)
        if object_id in warden.released:
            return True
        call = warden.changes[object_id].call
        maker = call and ledgers[call.party.ledger]
        let_go = any(known_as in tenant.operator.let_go for tenant in tenants)
        return let_go or (maker and maker.never_knew(object_id))

    staying = {key[1] for key, row in left.items() if may_stay(*key, row)}

    def serves(row):
        """The cloud makes ports of its own for routers, addresses and load balancers, and keys for orders."""
        if "hearth-made-for" in (row.get("metadata") or {}):  # a container for the documents of mailboxes
            writers = {each["metadata"].get("hearth-mailbox") for each in row["_objects"].values()}
            return bool(writers) and writers <= staying
        served = row.get("_part_of") or row.get("device_id", "").removeprefix("lb-")
        return not marker_of(row) and served in staying

    return [f"{table} {row}" for (table, key), row in left.items() if key not in staying and not serves(row)]
