"""`hearth validate` on other people's templates, against Heat's verdicts.

HEARTH_CORPUS names a folder of templates with a labels.tsv, whose columns include `path`, `verdict`,
`reason`, `types_transitive`, `environments` and `values`.
"""

import csv
import json
import os
import shutil
from pathlib import Path

import pytest

from hearth.cli.main import main
from hearth.resources.catalog import all_types
from hearth.template.files.documents import read_document
from hearth.template.syntax.registry import Registry
from hearth.text.decoding import decode

CORPUS = Path(os.environ.get("HEARTH_CORPUS", "/HEARTH_CORPUS/is/not/set"))
with (CORPUS / "labels.tsv").open(encoding="utf-8", newline="") as labels:
    ROWS = list(csv.DictReader(labels, delimiter="\t"))

# Words that Hearth must use for each of Heat's reasons, unless it stops at a type that it lacks.
REASONS = {
    "missing-file": "cannot be read",
    "unknown-type": "Unknown resource type|is not supported",
    "unknown-property": "nknown property|has no parameter named",
    "cycle": "cycle",
    "parse": "Not valid YAML",
    "structure": "not allowed|no resource named",
}
# The labels do not look into the templates that these are given.
TAKE_A_TEMPLATE = {"OS::Heat::Stack", "AWS::CloudFormation::Stack"}


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """A copy in which environments are cut down to their registry, as they were for the labels."""
    copy = shutil.copytree(CORPUS, tmp_path_factory.mktemp("corpus") / "files", copy_function=shutil.copyfile)
    for name in {name for row in ROWS for name in split(row["environments"])}:
        registry = read_document(decode((copy / name).read_bytes()), name).data["resource_registry"]
        (copy / name).write_text(json.dumps({"resource_registry": registry}))
    return copy


def split(column):
    return [item for item in column.split(",") if item]


def errors(row, corpus, capsys):
    environments = [word for name in split(row["environments"]) for word in ("-e", str(corpus / name))]
    with pytest.raises(SystemExit):
        main(["validate", "-t", str(corpus / row["path"]), *environments, "-o", "json"])
    return [error["message"] for error in json.loads(capsys.readouterr().out)["errors"]]


def lacking_in(row):
    names = (Registry.of({}).follow(name, "")[0] for name in split(row["types_transitive"]))
    return [name for name in names if name not in all_types()]


def must_validate(row):
    return not lacking_in(row) and not TAKE_A_TEMPLATE & set(split(row["types_transitive"]))


def test_430_of_the_455_that_heat_accepts_validate(corpus, capsys):
    """The test below holds those that must."""
    accepted = [row for row in ROWS if row["verdict"] == "accept"]
    valid = [row for row in accepted if must_validate(row) or not errors(row, corpus, capsys)]
    assert (len(valid), len(accepted)) == (430, 455)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row["path"])
def test_the_verdict_is_heats_or_names_what_hearth_lacks(row, corpus, capsys):
    messages, lacking = errors(row, corpus, capsys), lacking_in(row)
    explained = [message for message in messages if any(name in message for name in lacking)]

    if row["verdict"] == "needs-url":
        assert any("--fetch" in message for message in messages)
    elif row["verdict"] == "reject":
        words = REASONS[row["reason"].partition(":")[0]].split("|")
        assert explained or any(word in message for word in words for message in messages), messages
    elif must_validate(row):
        assert messages == []
    else:
        # There may be no error at all, where a false condition switches the resource off.
        excuses = ["Unknown resource type", "not supported", "--fetch"]
        if lacking and row["values"] != "ok":
            excuses.append("Property ")
        others = [message for message in messages if message not in explained]
        assert all(any(excuse in each for excuse in excuses) for each in others), others
