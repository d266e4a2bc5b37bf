"""One template becomes another, and nobody helps. `pairs/` draws them, plays them and shrinks a failure."""

from tests.simulation.kinds import Kind
from tests.simulation.pairs.trial import EVENTS, Trial

KIND = Kind("pair", Trial, EVENTS, weight=2)
