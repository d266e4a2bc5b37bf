"""Plays the history that a seed stands for."""

import logging
import traceback
from contextlib import contextmanager
from unittest.mock import patch

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.simulation.journal import Broken, Journal
from tests.simulation.kinds import kind_of, kinds
from tests.simulation.loop import Standstill, VirtualLoop
from tests.simulation.respelling import draw_cloud_class


def play(seed, kind=None):
    """The history's journal. Its `broken` is the promise that did not hold, if any."""
    return play_with(seed, (kinds()[kind] if kind else kind_of(seed)).history)


def play_with(seed, history):
    loop = VirtualLoop()
    journal = Journal(seed, loop)
    loop.set_exception_handler(lambda _, context: journal.breach("no internal error", _describe(context)))
    with _seeded(journal):
        try:
            loop.run(history(journal).play())
        except Standstill as standstill:
            journal.breach("no livelock", str(standstill))
        except Broken:
            pass
    return journal


def _describe(context):
    error = context.get("exception")
    return "".join(traceback.format_exception(error)) if error else context["message"]


@contextmanager
def _seeded(journal):
    """Chunks are made small, so that writes span several. RSA keys are slow, and take no seed."""
    random = journal.random("patches")

    def generate(kind):
        key = Ed25519PrivateKey.from_private_bytes(random.randbytes(32)).public_key()
        return f"{key.public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()} generated", "private"

    class Notes(logging.Handler):
        def emit(self, record):
            journal.note("log:", record.getMessage())

    logger = logging.getLogger("hearth")
    with (
        patch("hearth.engine.ledger.chunks._RECORDS_PER_CHUNK", random.choice((2, 5, 200, 200))),
        patch("hearth.resources.nova.keypair.generate", generate),
        patch("tests.simulation.site.SimulatedCloud", draw_cloud_class(journal)),
        patch.multiple(logger, handlers=[Notes()], propagate=False),
    ):
        yield
