"""What a long run must have met at least once. A fault that never strikes tests nothing."""

from hearth.resources.catalog import all_types
from tests.simulation.respelling import RESPELLS
from tests.simulation.shared_history import MOVES
from tests.simulation.shortfalls import SHORTFALLS
from tests.simulation.stranger import DEEDS
from tests.simulation.weather import CALL_FAULTS, LASTING, MISHAPS, SPELLS, WRITE_FAULTS

EVENTS = (
    *CALL_FAULTS,
    *WRITE_FAULTS,
    *(spell for spell in SPELLS if spell != "error state"),
    *MISHAPS,
    *LASTING,
    *SHORTFALLS,
    RESPELLS,
    *DEEDS,
    *MOVES,
    *("deposed leader still acts", "orderly restart", "ledger of several chunks", "suspended"),
    "restored and claimed",
    *("create", "update", "update midway", "revert", "revert midway", "new spec while the operator is down"),
    *("replace request", "approval", "drift repair", "delete", "delete midway", "delete with Retain"),
    *("stuck and says why", "an admin steps in", "plan checked", "compared with a fresh create"),
)


def cloud_and_ledger_types():
    return list(all_types())
