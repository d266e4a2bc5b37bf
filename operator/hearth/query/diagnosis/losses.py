"""What following a piece of advice would cost that cannot be had back. Each phrase is empty if nothing."""

from collections.abc import Iterable, Sequence

from hearth.engine.model.record import Policy, Record
from hearth.resources.catalog import find_type

# By the first words of the command.
_LOSSES = {
    "port delete": "the port and its IP address",
    "server remove port": "the server's address on that network",
    "router remove port": "the port and its IP address",
    "router remove subnet": "the router's address on that subnet",
    "floating ip delete": "the public address",
    "floating ip unset": "the traffic to that address",
    "subnet delete": "the subnet and its addresses",
    "network delete": "the network, its subnets and their addresses",
    "router delete": "the router and its public address",
    "loadbalancer delete": "the load balancer and its address",
    "volume snapshot delete": "the snapshot's data",
    "keypair delete": "that keypair",
    "server delete": "the server, its own disk and its addresses",
    "server remove volume": "what the server has not yet written to it",
    "--os-volume-api-version 3.27 volume attachment delete": "what a server has not yet written to it",
}
# By a type's kind.
_CONTENTS = {
    "server": "its own disk and addresses",
    "volume": "its data",
    "image": "its data",
    "floating_ip": "its public address",
    "router": "its public address, if it has one",
    "port": "its IP address",
    "subnet": "its addresses",
    "load_balancer": "its address",
    "keypair": "its key",
}


def losing(purpose: str, lost: str) -> str:
    return f"{purpose}, losing {lost}" if lost else purpose


def loss(words: Sequence[str]) -> str:
    """What this `openstack` command would lose."""
    return next((lost for start, lost in _LOSSES.items() if " ".join(words).startswith(f"{start} ")), "")


def destroyed(record: Record) -> str:
    """What deleting or replacing a resource would lose."""
    if record.external or record.policy is Policy.RETAIN:
        return forgotten([record])
    declared = find_type(record.type)
    if record.container or declared is None:
        return "all that it holds"
    return (
        _CONTENTS.get(declared.kind or "")
        or forgotten([record])
        or "its data" * declared.holds_data(record.props)
    )


def forgotten(records: Iterable[Record]) -> str:
    """What abandoning would lose. The objects stay, but only the ledger has what Hearth generated."""
    kept = (
        r.data.get("private_key") or getattr(find_type(r.type), "secret_reference", False) for r in records
    )
    return "the keys and passwords that Hearth generated" * any(kept)
