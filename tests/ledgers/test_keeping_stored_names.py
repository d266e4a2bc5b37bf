"""A kept ledger is at rest, so it lacks most of what a busy one holds. These lists may only grow."""

from enum import StrEnum

import pytest
from msgspec.inspect import type_info

from hearth.cloud.markers import Marker, marker_of
from hearth.cloud.wire import Identity
from hearth.engine.model.record import Head, Policy, Record, StoredOutput, Wait
from hearth.engine.model.states import Stage
from hearth.resources.core.outcomes import Holder, Reason

STORED = {
    Head: """
        id stack_id salt keeper cloud attempted_revision applied_revision complete updated total outputs
        immutable approvals approved spent_adoptions claimed deleting retain finished
    """,
    Record: """
        id serial path type state changed_at name physical_id reference props pins secret data attributes
        needs policy claims wait was_ready revision user_id signal_url about deliveries owner parts
        posting settles_at sent_props foreign copy_of failed_at remaking adopted needs_marker answers
        container batch resume_at spare earlier stale recheck vanished abandoned refused marked
    """,
    StoredOutput: "value secret error",
    Wait: "reason message since stuck held_by",
    Holder: "type id name behind",
    Identity: "cloud region project_id user_id interface",
    Stage: "creating ready updating deleting settling",
    Policy: "Delete Retain Snapshot External",
    Reason: """
        InvalidTemplate CredentialsInvalid CloudMismatch LedgerUnreadable OwnershipUnconfirmed
        ReferenceNotFound ServiceUnavailable QuotaExceeded Rejected Forbidden InUse ResourceError
        NeedsAdmin TimedOut InternalError SourceNotReady DependencyNotReady HasDependants ApprovalRequired
        Suspended Settling Progressing
    """,
}


@pytest.mark.parametrize("kind", STORED)
def test_no_stored_field_or_value_has_been_renamed(kind):
    if issubclass(kind, StrEnum):
        known = {each.value for each in kind}
    else:
        known = {field.encode_name for field in type_info(kind).fields}
    assert set(STORED[kind].split()) - known == set()


def test_markers_are_written_and_so_looked_up_as_they_stand_in_users_clouds():
    marker, tag = Marker("ledger012345", "record0123"), "hearth-ledger012345-record0123"
    written = {"description": marker.describe("web"), "tags": marker.tags, "metadata": marker.metadata}
    assert written == {
        "description": f"web [{tag}]",
        "tags": ["hearth-ledger012345", tag],
        "metadata": {"hearth-ledger": "ledger012345", "hearth-record": "record0123"},
    }
    assert [marker_of({field: value}) for field, value in written.items()] == [marker] * 3
