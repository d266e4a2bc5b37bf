"""Puts a template's new files into an existing manifest, and keeps the rest of that."""

from collections.abc import Iterator

from hearth.cli.files.fields import faults
from hearth.cli.files.manifest import Json, choose_stacks, is_stack, read_objects
from hearth.cli.terminal.output import itemized, one_line, warning
from hearth.kube import names
from hearth.query.errors import UserError
from hearth.template.library import Library

_PACKED = ("template", "files", "environments", "source")
# A cluster writes these, so they are in what `kubectl get` prints and belong in no manifest.
_CLUSTERS_OWN = (names.LEDGER_ID, "kubectl.kubernetes.io/last-applied-configuration")


class Manifest:
    """One Stack, among the objects that share its file."""

    def __init__(self, objects: list[Json], stack: Json) -> None:
        self.objects, self.stack = objects, stack
        self.spec: Json = stack["spec"]

    @classmethod
    def new(cls, name: str) -> "Manifest":
        stack = {"apiVersion": names.API_VERSION, "kind": names.KIND, "metadata": {"name": name}, "spec": {}}
        return cls([stack], stack)

    @classmethod
    def read(cls, path: str, name: str | None) -> "Manifest":
        objects = list(map(_as_written, read_objects(path)))
        stack, *others = choose_stacks(objects, name, path)
        if others:
            listed = ", ".join(each["metadata"]["name"] for each in (stack, *others))
            raise UserError(one_line(f"{path} has several Stacks. Name one of {listed}."))
        given = stack.get("spec")
        if not isinstance(given, dict):
            raise UserError(f"The Stack in {path} has no spec.")
        # The API server drops a field without a value.
        stack["spec"] = {key: value for key, value in given.items() if value is not None}
        return cls(objects, stack)

    def check(self, *, whole: bool = False) -> None:
        """Until it is `whole`, flags may yet give the fields that it lacks."""
        found = list(faults(self.spec, whole=whole))
        if whole and ("template" in self.spec) == ("source" in self.spec):
            found.append("A Stack has exactly one of spec.template and spec.source.")
        if found:
            raise itemized("The Stack would not be valid:", found)

    @property
    def config_map_name(self) -> str:
        """Of the ConfigMap that holds its files, if one does."""
        source = self.spec.get("source", {})
        return str(source["name"]) if source.get("kind") == "ConfigMap" else ""

    def environments(self) -> tuple[list[str], dict[str, str]]:
        """Their texts, and the files that they may name."""
        source = self.spec.get("source")
        if not (source and source.get("environmentPaths")):
            return self.spec.get("environments", []), self.spec.get("files", {})
        data = _texts(self._config_map() or {}, "data")
        texts = data | {
            item["path"]: data[item["key"]] for item in source.get("items", ()) if item["key"] in data
        }
        paths = source["environmentPaths"]
        if not texts.keys() >= set(paths) or "/" in "".join([source["path"], *paths]):
            raise UserError(
                one_line(
                    f"The Stack has the environments {', '.join(paths)} of {source['kind']} {source['name']}."
                )
                + " Give them with -e, or drop them with --unset source.environmentPaths."
            )
        return [texts[path] for path in paths], texts

    def fill(self, packed: list[Json]) -> None:
        """`packed` is a Stack that has only the new files and parameters, after any ConfigMap."""
        *holders, stack = packed
        source, former = self.spec.get("source"), self._config_map()
        if source and not self.config_map_name:
            warning(
                one_line(f"The Stack now has the files itself, instead of {source['kind']} {source['name']}.")
            )
        for holder in holders:
            name = stack["spec"]["source"]["name"] = self.config_map_name or holder["metadata"]["name"]
            if former := former or self._config_map(name):
                former["data"] = self._read_by_key(former) | holder["data"]
            else:
                self.objects.insert(
                    self.objects.index(self.stack), holder | {"metadata": holder["metadata"] | {"name": name}}
                )
        parameters = self.spec.get("parameters", {}) | stack["spec"].get("parameters", {})
        kept = {key: value for key, value in self.spec.items() if key not in _PACKED}
        new = {key: value for key, value in stack["spec"].items() if key in _PACKED}
        self.spec = self.stack["spec"] = kept | ({"parameters": parameters} if parameters else {}) | new

    def _read_by_key(self, config_map: Json) -> dict[str, str]:
        """What a ConfigMap holds for parameters. Raises if it holds another Stack's files too."""
        name, keys = config_map["metadata"]["name"], set()
        for stack in filter(is_stack, self.objects):
            match stack:
                case {"spec": {"source": {"kind": "ConfigMap", "name": used}}} if (
                    used == name and stack is not self.stack
                ):
                    other = stack["metadata"]["name"]
                    raise UserError(one_line(f"ConfigMap {name} also holds the files of Stack {other}."))
                case {"spec": {"parametersFrom": list(sources)}}:
                    for source in sources:
                        match source:
                            case {"configMapKeyRef": {"name": used, "key": str(key)}} if used == name:
                                keys.add(key)
        return {key: text for key, text in _texts(config_map, "data").items() if key in keys}

    def drop_undeclared(self, library: Library) -> None:
        """The operator refuses a value for a parameter that the template no longer has."""
        values, sources = self.spec.pop("parameters", {}), self.spec.pop("parametersFrom", [])
        given = [*values, *(source["name"] for source in sources)]
        for name in given:
            if name not in library.parameters:
                warning(one_line(f"The template has no parameter {name}, so its value is dropped."))
        kept = {
            "parameters": {name: value for name, value in values.items() if name in library.parameters},
            "parametersFrom": [source for source in sources if source["name"] in library.parameters],
        }
        self.spec |= {key: value for key, value in kept.items() if value}

    def shadowed(self, library: Library) -> Iterator[str]:
        """The parameters whose kept values win over others that an environment gives."""
        values = self.spec.get("parameters", {})
        settings = library.environment.defaults | library.environment.parameters
        return (name for name in values if name in settings and str(settings[name].data) != str(values[name]))

    def in_order(self) -> list[Json]:
        """The long texts come last. The order is always the same, so that repacking makes a small diff."""

        def place(key: str) -> tuple[int, str]:
            last = ("parameters", "template", "environments", "files", "source")
            return last.index(key) if key in last else -1 - (key == "cloudCredentialsRef"), key

        self.stack["spec"] = {key: self.spec[key] for key in sorted(self.spec, key=place)}
        return self.objects

    def _config_map(self, name: str = "") -> Json | None:
        wanted = "ConfigMap", name or self.config_map_name
        return next(
            (each for each in self.objects if (each.get("kind"), each["metadata"]["name"]) == wanted), None
        )


def _as_written(found: Json) -> Json:
    given = found["metadata"]
    annotations = {
        key: text for key, text in _texts(given, "annotations").items() if key not in _CLUSTERS_OWN
    }
    metadata = {"name": given["name"], "namespace": given.get("namespace"), "labels": _texts(given, "labels")}
    metadata = {key: value for key, value in (metadata | {"annotations": annotations}).items() if value}
    first = {key: found[key] for key in ("apiVersion", "kind") if key in found}
    return (
        first | {"metadata": metadata} | {k: v for k, v in found.items() if k not in ("metadata", "status")}
    )


def _texts(holder: Json, key: str) -> dict[str, str]:
    texts = holder.get(key) or {}
    if not (isinstance(texts, dict) and all(isinstance(text, str) for text in texts.values())):
        raise UserError(f"In the manifest, {key} must be a map of texts. Put numbers and booleans in quotes.")
    return texts
