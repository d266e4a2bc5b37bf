"""Loads the table. Each file in cases/ is one Stack, and README.md says what it may hold."""

import json
import runpy
import secrets
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from string import Template

import yaml

_COLUMNS = {"type", "with", "update", "respell", "replace", "shows", "then", "at", "without", "unlike_heat"}
_KEYS = ("deletion_policy", "depends_on", "metadata", "update_policy")
_CHECKS = {"heat", "simulated", "adoption", "recovery", "revert", "marker"}
_LONG = "A description that leaves no room for a marker. " * 5 + "The end. "


def type_name(row):
    return row["type"] if "::" in row["type"] or "." in row["type"] else f"OS::Neutron::{row['type']}"


def substitute(value, reference):
    """With each `@name` replaced by `reference(name)`."""
    if isinstance(value, dict):
        return {key: substitute(item, reference) for key, item in value.items()}
    if isinstance(value, list):
        return [substitute(item, reference) for item in value]
    return reference(value[1:]) if isinstance(value, str) and value.startswith("@") else value


def template(rows, *changes, outputs=None):
    """`rows` are a case's, or their text. `changes` name the columns to lay over `with`."""

    def reference(name):
        return {"get_param": "OS::project_id"} if name == "project" else {"get_resource": name}

    resources = {}
    for name, row in (yaml.safe_load(rows) if isinstance(rows, str) else rows).items():
        properties = {
            key: value for column in ("with", *changes) for key, value in row.get(column, {}).items()
        }
        resources[name] = {"type": type_name(row), "properties": substitute(properties, reference)}
        resources[name] |= {key: row[key] for key in _KEYS if key in row}
    outputs = {name: {"value": substitute(value, reference)} for name, value in (outputs or {}).items()}
    return {"heat_template_version": "2021-04-16", "resources": resources, "outputs": outputs}


@dataclass(frozen=True)
class Case:
    name: str
    rows: dict
    uses: list = field(default_factory=list)
    admin: bool = False
    without: dict = field(default_factory=dict)
    outputs: dict = field(default_factory=dict)
    files: dict = field(default_factory=dict)
    untried: dict = field(default_factory=dict)
    import_updates: dict = field(default_factory=dict)
    values: dict = field(default_factory=dict)

    def __post_init__(self):
        assert self.without.keys() <= _CHECKS, self.name
        for name, row in self.rows.items():
            assert row.keys() <= {*_COLUMNS, *_KEYS}, f"{self.name}: {name} has an unknown column"
            assert row.get("without", {}).keys() <= _CHECKS, f"{self.name}: {name} names an unknown check"

    def having(self, column):
        return {name for name, row in self.rows.items() if column in row}

    def exempt(self, check):
        rows = self.rows.items()
        return {name for name, row in rows if check in self.without or check in row.get("without", ())}

    def fit_for(self, check):
        """Without the rows that are exempt from a check, and whatever names one of those."""
        left_out = self.exempt(check)

        def stays(value):
            text = json.dumps(value)
            return not any(f'"@{name}"' in text or f'"get_attr": ["{name}"' in text for name in left_out)

        while more := {name for name, row in self.rows.items() if not stays(row)} - left_out:
            left_out |= more
        rows = {name: row for name, row in self.rows.items() if name not in left_out}
        return replace(self, rows=rows, outputs={k: v for k, v in self.outputs.items() if stays(v)})

    @contextmanager
    def filled(self, cloud, **given):
        """With each `$name` filled in for one project. `values` in cases/NAME.py may add to them."""
        own = Path(__file__).with_name("cases") / f"{self.name}.py"
        with runpy.run_path(own)["values"](cloud) if own.exists() else nullcontext({}) as added:
            values = {"project": cloud.project_id, "user": cloud.user_id, "long": _LONG}
            values |= {"unique": f"u{secrets.token_hex(5)}", "number": 100_000 + secrets.randbelow(800_000)}
            values |= given | added
            escaped = {name: json.dumps(str(value))[1:-1] for name, value in values.items()}
            text = Template(json.dumps([self.rows, self.outputs, self.files])).safe_substitute(escaped)
            rows, outputs, files = json.loads(text)
            yield replace(self, rows=rows, outputs=outputs, files=files, values=values)

    def template(self, *changes):
        return template(self.rows, *changes, outputs=self.outputs)

    def reverted(self):
        """The first template again, but for the updates that cannot be taken back."""
        kept = {
            name: self.rows[name] | {"kept": self.rows[name].get("update", {})}
            for name in self.exempt("revert")
        }
        return template(self.rows | kept, "kept", outputs=self.outputs)


def load(name):
    text = Path(__file__).with_name("cases").joinpath(f"{name}.yaml").read_text(encoding="utf-8")
    return Case(name, **yaml.load(text, yaml.CSafeLoader))


def all_cases():
    return [load(file.stem) for file in sorted(Path(__file__).with_name("cases").glob("*.yaml"))]
