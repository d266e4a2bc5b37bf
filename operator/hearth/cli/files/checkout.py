"""Finds what a Stack refers to in the user's files, before they are applied."""

import base64
import os
from pathlib import Path

import msgspec

from hearth.cli.files.fetch import read_path
from hearth.cloud.wire import Json
from hearth.kube.client.api import ObjectKind
from hearth.kube.objects.references import NamespaceReader, View, data_view
from hearth.kube.objects.stack import Source
from hearth.kube.sources.flux.tree import Tree, bundle_from
from hearth.query.cluster import ClusterAccess
from hearth.query.errors import UserError
from hearth.template.files.bundle import Bundle


class CheckoutReader(NamespaceReader):
    """`objects` win over the cluster's. `folder` stands in for a Flux source's artifact."""

    def __init__(self, cluster: ClusterAccess, objects: list[Json], folder: Path | None) -> None:
        super().__init__(cluster.kube, cluster.namespace)
        self._folder, self.limits = folder, cluster.limits
        self._objects = {
            (found["kind"], found["metadata"]["name"]): found
            for found in objects
            if found.get("kind") in ("ConfigMap", "Secret")
            and found["metadata"].get("namespace") in (None, cluster.namespace)
        }

    async def get(self, kind: ObjectKind, name: str, view: View = data_view) -> Json | None:
        found = self._objects.get((kind.name, name))
        if found is None:
            return await super().get(kind, name, view)
        try:
            data, binary, plain = (
                msgspec.convert(found.get(key) or {}, dict[str, str])
                for key in ("data", "binaryData", "stringData")
            )
            for encoded in (data if kind.name == "Secret" else binary).values():
                base64.b64decode(encoded)
        except (msgspec.ValidationError, ValueError) as error:
            raise UserError(f"The data of {kind.name} {name} is not valid: {error}.") from None
        encoded_now = {key: base64.b64encode(text.encode()).decode() for key, text in plain.items()}
        return found | {"data": data | encoded_now}

    async def flux_bundle(self, source: Source) -> Bundle:
        if self._folder is None:
            raise UserError(
                f"The files of {source.kind} {source.name} are served only inside the cluster. "
                "Name a local copy of them with --source FOLDER."
            )
        return bundle_from(_tree(self._folder), source, self.limits)


def _tree(root: Path) -> Tree:
    """Like an artifact, it has no links and no .git."""
    paths = set()
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        files = (Path(folder, name) for name in names)
        paths |= {file.relative_to(root).as_posix() for file in files if not file.is_symlink()}
    return Tree(paths, lambda path, most: read_path(str(root / path), most))
