"""A local folder in place of a Flux source's artifact, which is served only inside its cluster."""

import os
from pathlib import Path

from hearth.cli.files.applying import FileReader
from hearth.cli.files.fetch import read_path
from hearth.cloud.wire import Json
from hearth.kube.client.api import Kube
from hearth.kube.objects.stack import Source
from hearth.kube.sources.flux.tree import Tree, bundle_from
from hearth.query.errors import UserError
from hearth.template.data.limits import Limits
from hearth.template.files.bundle import Bundle


class CheckoutReader(FileReader):
    def __init__(
        self, kube: Kube, namespace: str, objects: list[Json], folder: Path | None, limits: Limits
    ) -> None:
        super().__init__(kube, namespace, objects)
        self._folder, self.limits = folder, limits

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
