"""Replicas run as shards, which leaves the shared operator out of their tests."""

import itertools

import pytest

from tests.kube.replicas import Replica, ShardedTenant


@pytest.fixture
def replicas(installation, namespace, tmp_path):
    """`replicas("a", "a", "b")` starts three. The first of each shard is active."""
    started, numbers = [], itertools.count()

    def start(*shards, flags=(), **options):
        new = [Replica(installation, tmp_path / f"{next(numbers)}.log", shard) for shard in shards]
        for replica in new:
            first = not any(other.running and other.shard == replica.shard for other in started)
            started.append(replica)
            replica.start(f"--shard={replica.shard}", f"--namespace={namespace}", *flags, **options)
            if first:
                replica.until_active()
        return new

    yield start
    for replica in started:
        replica.kill()
        print(f"--- shard {replica.shard}\n{replica.log}")
    assert not any("Traceback" in replica.log for replica in started)


@pytest.fixture
def team(cluster, namespace, _cloud_in_use):
    made = ShardedTenant(cluster, namespace, _cloud_in_use)
    yield made
    made.clear()
