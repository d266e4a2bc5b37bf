"""Finds what a Stack refers to in the user's files, before they are applied."""

import base64
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from hearth.cli.files.fetch import read_path
from hearth.cli.terminal.output import one_line
from hearth.cloud.wire import Json
from hearth.kube.client.api import SECRETS, STACKS, ObjectKind
from hearth.kube.client.errors import KubeRefusal
from hearth.kube.objects.references import View, data_view
from hearth.kube.objects.stack import Source
from hearth.kube.sources.dependencies import PlanningReader
from hearth.kube.sources.flux.tree import Tree, bundle_from
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.template.files.bundle import Bundle


class CheckoutReader(PlanningReader):
    """`objects` win over the cluster's. `folders` stand in for the artifacts of Flux sources, by name."""

    def __init__(self, cluster: ClusterAccess, objects: list[Json], folders: Mapping[str, Path]) -> None:
        super().__init__(cluster.kube, cluster.namespace, cluster.limits)
        self.planned = {}
        self.stacks: dict[str, Json] = {}
        """As they would be stored."""
        self._folders, self._tree = folders, cache(_tree)
        self._objects = {
            (found["kind"], found["metadata"]["name"]): found
            for found in objects
            if found.get("kind") in ("ConfigMap", "Secret")
            and found["metadata"].get("namespace") in (None, cluster.namespace)
        }
        for kind, name in [key for key, found in self._objects.items() if "sops" in found]:
            cluster.warn(one_line(f"{kind} {name} is encrypted in the file, so the cluster's is used."))
            del self._objects[kind, name]

    async def get(self, kind: ObjectKind, name: str, view: View = data_view) -> Json | None:
        if kind is STACKS and name in self.stacks:
            return self.stacks[name]
        found = self._objects.get((kind.name, name))
        if found is None:
            return await super().get(kind, name, view)
        data = _data(found)
        if kind is SECRETS:  # The cluster's, if it is the same, knows of refused passwords.
            with suppress(KubeRefusal):
                if (live := await super().get(kind, name, view)) and live.get("data") == data:
                    return live
        return found | {"metadata": {"name": name, "namespace": self.namespace, "uid": name}, "data": data}

    async def flux_bundle(self, source: Source) -> Bundle:
        if source.name not in self._folders:
            raise UserError(
                f"The files of {source.kind} {source.name} are served only inside the cluster. "
                f"Name a local copy of them with --source {f'{source.name}=' * bool(self._folders)}FOLDER."
            )
        return bundle_from(self._tree(self._folders[source.name]), source, self.limits)


def _data(found: Json) -> dict[str, str]:
    try:
        data, binary, plain = (
            msgspec.convert(found.get(key) or {}, dict[str, str])
            for key in ("data", "binaryData", "stringData")
        )
        for encoded in (data if found["kind"] == "Secret" else binary).values():
            base64.b64decode(encoded)
    except (msgspec.ValidationError, ValueError) as error:
        raise UserError(
            f"The data of {found['kind']} {found['metadata']['name']} is not valid: {error}."
        ) from None
    return data | {key: base64.b64encode(text.encode()).decode() for key, text in plain.items()}


def _tree(root: Path) -> Tree:
    """Like an artifact, it has no links and no .git."""
    paths = set()
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        files = (Path(folder, name) for name in names)
        paths |= {file.relative_to(root).as_posix() for file in files if not file.is_symlink()}
    return Tree(paths, lambda path, most: read_path(str(root / path), most))
