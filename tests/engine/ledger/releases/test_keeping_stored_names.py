"""The names that stand in users' ledgers and clouds. These lists may only grow."""

from enum import StrEnum
from typing import get_args

import pytest
from msgspec.inspect import type_info

from hearth.cloud.markers import Marker, marker_of
from hearth.cloud.wire import Identity
from hearth.engine.ledger.format1 import Flags
from hearth.engine.model.record import Doubt, Head, Policy, Record, Role, StoredOutput, Tenure, Wait
from hearth.engine.model.states import Stage, State
from hearth.resources.core.outcomes import Holder, Reason
from tests.engine.ledger.releases.format1.moments import every_moment, every_record, head_of

FORMAT_1_HEAD = """
    id stack_id salt keeper cloud attempted_revision applied_revision complete updated total outputs
    immutable approvals approved spent_adoptions claimed deleting retain finished
"""
FORMAT_1_RECORD = """
    id serial path type state changed_at name physical_id reference props pins secret data attributes
    needs policy claims wait was_ready revision user_id signal_url about deliveries owner parts
    posting settles_at sent_props foreign copy_of failed_at remaking adopted needs_marker answers
    container batch resume_at spare earlier stale recheck vanished abandoned refused marked
"""
# Format 2.
STORED = {
    Head: f"{FORMAT_1_HEAD} planned_at",
    Record: """
        id serial path type state changed_at role spare wait name physical_id reference props pins data
        attributes revision recheck tenure policy user_id doubt foreign adopted claims_heard answers needs
        parts exclusives about secret secret_words secret_names signal_url deliveries
        baseline lacks_baseline repairs
    """,
    Doubt: "until sent",
    Tenure: "unmarked marked adopting left reclaimable",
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
STATES = {
    "Intended": "",
    "Posting": "",
    "Building": "",
    "Broken": "since",
    "Remaking": "",
    "Ready": "",
    "Updating": "earlier stale",
    "Settling": "",
    "Vanished": "was",
    "Deleting": "was",
    "DeleteRefused": "was",
    "Abandoning": "was",
}
ROLES = {"Declared": "", "PartOf": "owner", "CopyOf": "original", "Nest": "batch resume_at", "Junction": ""}


def names_in(kind):
    if issubclass(kind, StrEnum):
        return {each.value for each in kind}
    return {field.encode_name for field in type_info(kind).fields}


@pytest.mark.parametrize("kind", STORED)
def test_no_stored_field_or_value_has_been_renamed(kind):
    assert set(STORED[kind].split()) - names_in(kind) == set()


@pytest.mark.parametrize(("union", "stored"), [(State, STATES), (Role, ROLES)], ids=["states", "roles"])
def test_no_state_or_role_has_been_renamed_or_has_lost_a_field(union, stored):
    known = {(type_info(kind).tag_field, type_info(kind).tag): names_in(kind) for kind in get_args(union)}
    for tag, fields in stored.items():
        assert set(fields.split()) <= known["is", tag]


def test_each_name_of_format_1_is_still_a_field_or_is_read_by_the_migration():
    assert set(FORMAT_1_RECORD.split()) - names_in(Record) - names_in(Flags) == set()


def test_each_field_state_and_policy_of_format_1_occurs_in_the_recorded_moments():
    records = every_record()
    assert {name for moment in every_moment() for name in head_of(moment)} == set(FORMAT_1_HEAD.split())
    assert {name for record in records for name in record} == set(FORMAT_1_RECORD.split())
    assert {record["state"] for record in records} == set(STORED[Stage].split())
    assert {record.get("policy", "Delete") for record in records} == set(STORED[Policy].split())
    assert {name for record in records for name in record.get("wait", ())} == set(STORED[Wait].split())
    assert len({record["type"] for record in records}) > 40


def test_markers_are_written_and_so_looked_up_as_they_stand_in_users_clouds():
    marker, tag = Marker("ledger012345", "record0123"), "hearth-ledger012345-record0123"
    written = {"description": marker.describe("web"), "tags": marker.tags, "metadata": marker.metadata}
    assert written == {
        "description": f"web [{tag}]",
        "tags": ["hearth-ledger012345", tag],
        "metadata": {"hearth-ledger": "ledger012345", "hearth-record": "record0123"},
    }
    assert [marker_of({field: value}) for field, value in written.items()] == [marker] * 3
