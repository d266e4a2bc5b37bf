"""Every service loads this. At the usual threshold, the collector takes a quarter of Neutron's time."""

import gc

gc.set_threshold(100_000)
