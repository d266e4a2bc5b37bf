import random
from contextlib import contextmanager


@contextmanager
def values(cloud):
    # Neutron draws the addresses that nobody chooses from the start of the pool.
    third, fourth = random.randrange(8, 15), random.randrange(2, 250)
    yield {"gateway_address": f"198.18.{third}.{fourth}", "public_address": f"198.18.{third}.{fourth + 1}"}
