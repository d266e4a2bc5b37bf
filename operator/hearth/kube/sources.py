"""Where a Stack's template, files and environments come from."""

import base64
import posixpath
from collections.abc import Collection, Mapping

from hearth.kube.api import CONFIG_MAPS
from hearth.kube.references import Reader
from hearth.kube.stack import Source, Spec
from hearth.resources.outcomes import Blocked, Reason
from hearth.template.bundle import Bundle
from hearth.template.documents import decode
from hearth.template.errors import suggestion
from hearth.template.files import is_url, resolve

_MOST_COMPARED = 5000


def not_ready(message: str) -> Blocked:
    return Blocked(Reason.SOURCE_NOT_READY, message, final=False)


def no_such_file(source: Source, path: str, known: Collection[str]) -> Blocked:
    hint = suggestion(path, known) if len(known) <= _MOST_COMPARED else ""
    return not_ready(f"{source.kind} {source.name} has no file {path}.{hint}")


async def read_texts(spec: Spec, reader: Reader) -> Bundle:
    """A bundle without parameters. Raises `Blocked`."""
    if spec.source is None:
        return Bundle(spec.template, spec.files, spec.environments)
    source = spec.source
    if source.kind != "ConfigMap":
        return await reader.flux_bundle(source)
    texts = {resolve("", path): text for path, text in (await _from_config_map(source, reader)).items()}
    wanted = [resolve("", path) for path in (source.path, *source.environment_paths)]
    for path in wanted:
        if path not in texts:
            raise no_such_file(source, path, texts)
    template, *environments = wanted
    folder = posixpath.dirname(template)
    return Bundle(
        texts[template],
        {_seen_from(folder, path): text for path, text in texts.items()},
        [texts[path] for path in environments],
        template_name=posixpath.basename(template),
        environment_names=[_seen_from(folder, path) for path in environments],
    )


async def read_config_map(reader: Reader, name: str) -> dict[str, str]:
    found = await reader.get(CONFIG_MAPS, name)
    if found is None:
        raise not_ready(f"ConfigMap {name} does not exist.")
    # kubectl puts a file that is not UTF-8 in binaryData.
    binary = {key: decode(base64.b64decode(data)) for key, data in (found.get("binaryData") or {}).items()}
    return binary | (found.get("data") or {})


async def _from_config_map(source: Source, reader: Reader) -> Mapping[str, str]:
    data = await read_config_map(reader, source.name)
    for item in source.items:
        if item.key not in data:
            raise not_ready(f"ConfigMap {source.name} has no key {item.key}.{suggestion(item.key, data)}")
    listed = {item.key for item in source.items}
    unlisted = {key: text for key, text in data.items() if key not in listed}
    return unlisted | {item.path: data[item.key] for item in source.items}


def _seen_from(folder: str, path: str) -> str:
    if not folder or is_url(path) or posixpath.isabs(path) != posixpath.isabs(folder):
        return path
    # The depth keeps a path that starts with `..` from running into the root.
    root = "/" + "_/" * (folder.count("..") + path.count(".."))
    return posixpath.relpath(posixpath.join(root, path), posixpath.join(root, folder))
