import re
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

from tests.support.operator import GROUP, Operator, Tenant, hot
from tests.support.waiting import eventually

SHARD = f"{GROUP}/shard"
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def scrape(operator):
    with DIRECT.open(f"{operator.url}/metrics", timeout=30) as reply:
        return reply.read().decode()


def samples(text):
    return [sample for family in text_string_to_metric_families(text) for sample in family.samples]


def metric(operator, name, **labels):
    """The sum of the series with these labels."""
    found = samples(scrape(operator))
    return sum(each.value for each in found if each.name == name and labels.items() <= each.labels.items())


class Replica(Operator):
    def __init__(self, installation, log_path, shard):
        super().__init__(installation, log_path)
        self.shard = shard

    @property
    def active(self):
        return metric(self, "hearth_leader") == 1

    @property
    def signal_url(self):
        return re.findall(r"Taking signals on (http://[\d.:]+)", self.log)[-1]

    def until_active(self):
        eventually(lambda: self.active, what="the replica to be active")


class ShardedTenant(Tenant):
    def sharded(self, name, template, shard, label=SHARD, **spec):
        self._labels = {label: shard}
        return self.stack(name, hot(template), **spec)

    def create(self, kind, manifest):
        if kind == "stacks":
            manifest["metadata"]["labels"] = self._labels
        return super().create(kind, manifest)

    def move(self, stack, shard):
        self.patch("stacks", stack.name, {"metadata": {"labels": {SHARD: shard}}})
