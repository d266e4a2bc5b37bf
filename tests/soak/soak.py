"""One run: the load and the kills, then calm until the last Stack has gone, then the verdict."""

import time
from concurrent.futures import ThreadPoolExecutor
from random import Random
from threading import Event, Timer

from tests.soak import remains
from tests.soak.admin import Admin
from tests.soak.killers import Killer
from tests.soak.memory import Memory
from tests.soak.users import User

USERS = 4
_TIME_TO_EMPTY = 600
_TOPICS = (
    "creates",
    "updates",
    "operations",
    "operations seen",
    "deletes",
    "seen Ready",
    "cloud kills",
    "other kills",
    "admin acts",
)


class Soak:
    def __init__(self, tenant, operator, journal, seed):
        self._tenant, self._operator, self._journal, self._seed = tenant, operator, journal, seed
        self._memory = Memory(operator)
        self._emptied_in = 0

    def run(self, seconds):
        """Returns the problems."""
        before, over = self._tenant.cloud.inventory(), Event()
        with ThreadPoolExecutor(1) as pool:
            admin = pool.submit(Admin(self._tenant, self._journal).run, over)
            try:
                self._storm(seconds)
                calm_since = time.monotonic()
                left = remains.in_cluster(self._tenant, self._operator, _TIME_TO_EMPTY)
                self._emptied_in = time.monotonic() - calm_since
            finally:
                over.set()
        admin.result()
        if not self._operator.running:
            self._journal.problem(f"The operator exited by itself, with {self._operator.process.returncode}.")
        for topic in ("seen Ready", "cloud kills", "other kills"):
            if not self._journal.counts[topic]:
                self._journal.problem(f"The run proves nothing: the count of '{topic}' is 0.")
        return [
            *self._journal.problems,
            *left,
            *remains.in_cloud(before, self._tenant.cloud.inventory()),
            *remains.in_log(self._operator.log),
            *self._memory.problems(),
        ]

    def summary(self):
        rows = {topic: self._journal.tally(topic) for topic in _TOPICS}
        rows |= {"memory": self._memory, "last deletes": f"{self._emptied_in:.0f} s"}
        return "\n".join(f"  {topic:<15} {value}" for topic, value in rows.items())

    def _storm(self, seconds):
        """Whoever fails ends it for all, and every service is back when it returns."""
        stop, tenant, journal = Event(), self._tenant, self._journal

        def random(role):
            return Random(f"{self._seed} {role}")

        users = [User(f"user{n}", tenant, journal, random(n), stop) for n in range(USERS)]
        cloud_killer, killer = (Killer(journal, random(role), stop, seconds) for role in ("cloud", "cluster"))
        timer = Timer(seconds, stop.set)
        with ThreadPoolExecutor(USERS + 2) as pool:
            try:
                timer.start()
                jobs = [
                    *(pool.submit(user.run) for user in users),
                    pool.submit(killer.kill_api_server_and_operator, tenant.cluster, self._operator),
                    pool.submit(self._memory.sample, stop),
                ]
                for job in jobs:
                    job.add_done_callback(lambda _: stop.set())
                cloud_killer.kill_services(tenant.cloud)
            finally:
                stop.set()
                timer.cancel()
        for job in jobs:
            job.result()
