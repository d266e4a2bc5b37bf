"""The log keeps a bounded number of entries, and a tenant who writes it harms nobody."""

import gzip
import random

import pytest

from hearth.engine.ledger.codec import CHUNK_BYTES
from hearth.kube.ledgers.log import MOST_ROUTINE, Entry, decode_log, extended


def test_routine_entries_do_not_crowd_out_a_warning():
    warning = Entry(time=0.5, path="a", reason="Rejected", warning=True)
    routine = [Entry(time=float(number), path="b", reason="Created") for number in range(3 * MOST_ROUTINE)]
    kept = decode_log(extended([], [warning, *routine]))
    assert [entry.id for entry in kept] == [1, *range(2 * MOST_ROUTINE + 2, 3 * MOST_ROUTINE + 2)]
    assert decode_log(extended(kept, routine[-5:])) == kept, "a write that is repeated adds nothing"


def test_long_entries_still_fit_a_secret():
    noise = random.Random(0)
    long = [Entry(time=n, path=noise.randbytes(1500).hex(), reason="Created") for n in range(MOST_ROUTINE)]
    data = extended([], long)
    assert len(data) <= CHUNK_BYTES and decode_log(data)[-1].id == MOST_ROUTINE


@pytest.mark.parametrize(
    "text",
    [
        b"{",
        b"[" * 100_000,
        b"[" + b"0," * 2_000_000 + b"0]",
        b'[{"time":1e300,"reason":""}]',
        b'[{"time":"x"}]',
    ],
    ids=["cut", "deep", "many", "far", "mistyped"],
)
def test_a_damaged_log_reads_as_empty(text):
    assert decode_log(gzip.compress(text, 1)) == decode_log(text) == []
