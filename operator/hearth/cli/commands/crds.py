"""`hearth crds`. The package's `crds` folder is a link to the repository's, which is the one source."""

import sys
from importlib.resources import files


def manifests() -> str:
    """Every CustomResourceDefinition, as one YAML stream."""
    paths = sorted(files("hearth").joinpath("crds").iterdir(), key=lambda path: path.name)
    texts = (
        path.read_text(encoding="utf-8")
        for path in paths
        if path.name.endswith(".yaml") and path.name != "kustomization.yaml"
    )
    return "---\n".join(text.removeprefix("---\n").rstrip("\n") + "\n" for text in texts)


def command() -> None:
    """Print the CustomResourceDefinitions, for `hearth crds | kubectl apply -f -`."""
    sys.stdout.buffer.write(manifests().encode())
