import asyncio
import gzip
import tarfile
import tempfile

import pytest

from hearth.cloud.login.guard import Guard
from hearth.kube.objects.stack import Source
from hearth.kube.sources.flux.artifacts import Artifact, Artifacts
from hearth.resources.core.outcomes import Blocked
from hearth.template.data.limits import Limits
from tests.kube.sources.flux import ArtifactServer, archive, digest
from tests.support.operator import hot
from tests.support.waiting import eventually_async

PATH = "/gitrepository/ours/repo/1.tar.gz"
SOURCE = Source("GitRepository", "repo", "main.yaml")
EMPTY = {"main.yaml": hot({})}


def offered(server, content, path=PATH, source=SOURCE, namespace="ours", claimed=None):
    server.files[path] = content
    return Artifact(namespace, source, server.url + path, claimed or digest(content))


async def unpack(artifact, guard=None, **limits):
    return await Artifacts(guard or Guard(), Limits(**limits)).bundle(artifact)


def entry(name, kind=tarfile.REGTYPE, **fields):
    made = tarfile.TarInfo(name)
    for field, value in {"type": kind, **fields}.items():
        setattr(made, field, value)
    return made


def reading(*names):
    return hot({"outputs": {str(n): {"value": {"get_file": name}} for n, name in enumerate(names)}})


async def test_only_what_the_template_and_its_environment_name_is_taken(server):
    files = {
        "./apps/web/main.yaml": hot({"resources": {"a": {"type": "../lib/a.yaml"}, "b": {"type": "My::B"}}}),
        "apps/lib/a.yaml": reading("boot.sh"),
        "apps/lib/boot.sh": "#!/bin/sh",
        "env/prod.yaml": "resource_registry: {'My::B': b.yaml}",
        "env/b.yaml": hot({}),
        "unrelated.bin": bytes(100_000),
    }
    content, source = archive(files), Source("Bucket", "repo", "./apps/web/main.yaml", ["env/prod.yaml"])
    artifact = offered(server, content, source=source, claimed=digest(content, "sha512"))
    bundle = await unpack(artifact, max_template_bytes=1000)
    assert set(bundle.files) == {"../lib/a.yaml", "../lib/boot.sh", "../../env/b.yaml"}
    assert bundle.environment_names == ["../../env/prod.yaml"]


async def test_links_and_paths_that_lead_out_are_neither_read_nor_written(server, tmp_path, monkeypatch):
    private = tmp_path / "private"
    private.write_text("the operator's")
    (tmp_path / "work").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "work"))
    names = "soft", "hard", "pipe", str(private), "../private", "../escaped", f"{server.url}/other"
    content = archive(
        {"main.yaml": reading(*names), "../escaped": "x", str(tmp_path / "absolute"): "x"},
        entry("soft", tarfile.SYMTYPE, linkname=str(private)),
        entry("hard", tarfile.LNKTYPE, linkname=str(private)),
        entry("pipe", tarfile.FIFOTYPE),
    )
    assert (await unpack(offered(server, content))).files == {}
    assert {path.name for path in tmp_path.rglob("*")} == {"private", "work"}
    assert server.requests == [PATH]


FAULTS = {
    "--max-artifact-bytes": (archive(EMPTY | {"zeros": bytes(2**21)}), {"max_artifact_bytes": 2**20}),
    "--max-artifact-files": (archive(EMPTY | dict.fromkeys("abc", "")), {"max_artifact_files": 3}),
    "--max-template-bytes": (
        archive({"main.yaml": reading("a"), "a": "x" * 999}),
        {"max_template_bytes": 999},
    ),
    "header is too large": (archive(EMPTY, entry("a", pax_headers={"comment": "1" * 10_000})), {}),
    "Not a gzipped file": (b"<html>", {}),
    "Compressed file ended": (archive(EMPTY)[:-20], {}),
    "not a sound .tar.gz": (gzip.compress(b"text" * 500), {}),
    "unexpected end of data": (gzip.compress(gzip.decompress(archive({"main.yaml": "x" * 900}))[:700]), {}),
    "main.yaml:": (archive({"main.yaml": "resources: ["}), {}),
}


@pytest.mark.parametrize("words", FAULTS)
async def test_a_bad_archive_stalls_with_the_cause(server, words):
    content, limits = FAULTS[words]
    with pytest.raises(Blocked, match=words) as raised:
        await unpack(offered(server, content), **limits)
    assert (raised.value.reason, raised.value.final) == ("InvalidTemplate", True)


async def test_a_missing_template_is_a_wait_with_a_suggestion(server):
    with pytest.raises(Blocked, match=r"has no file main\.yaml\. Did you mean main\.yml") as raised:
        await unpack(offered(server, archive({"main.yml": ""})))
    assert raised.value.reason == "SourceNotReady"


@pytest.mark.parametrize(
    ("options", "guard", "words"),
    [
        ({}, Guard(deny=["127.0.0.0/8"]), "--deny-endpoint"),
        ({}, Guard(["flux.invalid"], (), "--artifact-endpoint"), "--artifact-endpoint"),
        ({"claimed": "md5:" + "0" * 32}, None, "no sha256"),
        ({"path": "/gitrepository/theirs/repo/1.tar.gz"}, None, "another namespace"),
        ({"path": "/bucket/ours/%2e%2e/theirs/repo/1.tar.gz"}, None, "another namespace"),
        ({"path": "//bucket//theirs/repo/1.tar.gz"}, None, "another namespace"),
    ],
)
async def test_some_artifacts_are_not_even_requested(server, options, guard, words):
    with pytest.raises(Blocked, match=words):
        await unpack(offered(server, archive(EMPTY), **options), guard)
    assert server.requests == []


async def test_neither_a_redirect_nor_a_file_url_is_followed(server, tmp_path):
    content = archive(EMPTY)
    server.files["/elsewhere"] = content
    with pytest.raises(Blocked, match="answered 302"):
        await unpack(offered(server, f"{server.url}/elsewhere", claimed=digest(content)))
    (tmp_path / "a.tar.gz").write_bytes(content)
    with pytest.raises(Blocked, match="not an http"):
        await unpack(Artifact("ours", SOURCE, (tmp_path / "a.tar.gz").as_uri(), digest(content)))


async def test_one_namespaces_slow_server_does_not_hold_up_another(server):
    artifacts, content = Artifacts(Guard(), Limits()), archive(EMPTY)
    with ArtifactServer() as slow:
        slow.open.clear()
        stuck = [asyncio.create_task(artifacts.bundle(offered(slow, content))) for _ in range(20)]
        await eventually_async(lambda: slow.requests)
        stuck.pop(0).cancel()
        assert await artifacts.bundle(offered(server, content, "/a.tar.gz", namespace="theirs"))
        assert len(slow.requests) == 1
        slow.open.set()
        assert all(await asyncio.gather(*stuck))
