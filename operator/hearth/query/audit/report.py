"""Finds what has Hearth's marker and no ledger, and what has a ledger and no Stack.

Ledgers are read before and after the cloud is listed, so that a Stack at work shows nothing.
"""

from collections.abc import Sequence
from dataclasses import replace

from hearth.cloud.client import Cloud
from hearth.cloud.collections import project_of
from hearth.cloud.errors import CloudError
from hearth.cloud.traffic import Way
from hearth.cloud.wire import Identity, Json
from hearth.kube.client.errors import KubeRefusal
from hearth.kube.ledgers.secrets import chunk_of, ledger_heads
from hearth.query.audit.census import Census, Marked, take_census
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.query.login import logging_in
from hearth.query.view import View, find_view, original_of
from hearth.resources.catalog import find_type


async def audit(cluster: ClusterAccess, secret: str, cloud_name: str, region: str = "") -> Json:
    async with logging_in(cluster, secret, cloud_name) as connect:
        try:
            home = await connect()
            cloud = Cloud(await home.reach(Way(region)) if region and home.reach else home)
        except CloudError as error:
            raise UserError(f"Cannot log in. {error}") from error
        before = await _ledgers(cluster, Census())
        census = await take_census(cloud)
    after = await _ledgers(cluster, census)
    originals = {(view.namespace, view.name): await original_of(view) for view in after}
    # A copy holds nothing: what it alone lists, its original has lost.
    holding = [view for view in (*after, *before) if not originals.get((view.namespace, view.name))]
    by_id: dict[str, list[View]] = {}
    for view in holding:
        by_id.setdefault(view.ledger_id, []).append(view)
    held = {record.physical_id for view in holding for record in view.records}
    loose = (_loose_ledger(view, originals[view.namespace, view.name]) for view in after)
    # Another project's shared network or public image is its owner's business.
    marked = [each for each in census.marked if project_of(each.found) in ("", cloud.identity.project_id)]
    strays = (
        _stray(each, by_id.get(each.marker.ledger, ())) for each in marked if each.found["id"] not in held
    )
    return {
        "project": cloud.identity.project_id,
        "region": cloud.identity.region,
        "elsewhere": _elsewhere(after, cloud.identity),
        "marked": len(marked),
        "objects": sorted(filter(None, strays), key=lambda each: (each["ledger"], each["kind"], each["id"])),
        "ledgers": list(filter(None, loose)),
        "unchecked": [{"cause": cause, "kinds": sorted(kinds)} for cause, kinds in census.failed.items()],
        "absent": [{"cause": cause, "kinds": sorted(kinds)} for cause, kinds in census.absent.items()],
    }


def _elsewhere(views: Sequence[View], audited: Identity) -> list[str]:
    """Where else this project's Stacks have nested stacks. Each takes an audit of its own."""
    own = (
        each
        for each in views
        if each.head and each.head.cloud and each.head.cloud.project_id == audited.project_id
    )
    places = {(view.redact(str(r.place)), r.place.cloud) for view in own for r in view.records if r.place}
    here = audited.project_id, audited.region
    return sorted({name for name, cloud in places if (cloud.project_id, cloud.region) != here})


async def _ledgers(cluster: ClusterAccess, census: Census) -> list[View]:
    kube = cluster.kube
    try:
        heads = [head async for head in ledger_heads(kube)]
    except KubeRefusal:
        heads = [head async for head in ledger_heads(kube, cluster.namespace)]
        census.failed[f"You may list Secrets in {cluster.namespace} only"] = ["other namespaces' ledgers"]
    views = []
    for head in heads:
        namespace, (name, _) = head["namespace"], chunk_of(head) or ("", 0)
        views.append(await find_view(replace(cluster, namespace=namespace), name))
    return [view for view in views if view]


def _stray(marked: Marked, views: Sequence[View]) -> Json | None:
    records = [r for view in views for r in view.records if (r.mark or r.id) == marked.marker.record]
    for record in records:
        kind = getattr(find_type(record.type), "collection", None)
        # Its create call is not answered yet, or it is a piece of the record's object, such as a rule.
        if not record.physical_id or (kind and kind.path != marked.collection.path):
            return None
    if not views:
        verdict = "NoLedger"
    else:
        verdict = "SurplusCopy" if records else "LedgerUnreadable" if views[0].fault else "NotInLedger"
    name = str(marked.found.get("name") or marked.found.get("floating_ip_address") or "")
    return {
        "kind": marked.collection.one or marked.collection.many.removesuffix("s"),
        "id": str(marked.found["id"]),
        "name": views[0].redact(name) if views else name,
        "ledger": marked.marker.ledger,
        "reason": verdict,
        "stack": f"{views[0].namespace}/{views[0].name}" if views else None,
        "path": views[0].shown(records[0]).path if records else None,
    }


def _loose_ledger(view: View, original: str) -> Json | None:
    if view.owned or (view.head and view.head.finished):
        return None
    state = "Unreadable" if view.fault else "Unclaimed" if view.stack else "Deleting" if view.deleting else ""
    return {
        "namespace": view.namespace,
        "stack": view.name,
        "ledger": view.ledger_id,
        "reason": state or "NoStack",
        "resources": view.size,
        "copyOf": original or None,
    }
