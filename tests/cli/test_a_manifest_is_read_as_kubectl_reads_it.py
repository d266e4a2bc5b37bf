import json

import pytest
import yaml

from hearth.cli.files.manifest import read_objects
from hearth.query.errors import UserError

STACK = {"kind": "Stack", "metadata": {"name": "web"}, "spec": {"parameters": {"name": "Zoë \U0001f525"}}}
YAML, JSON = yaml.dump(STACK, allow_unicode=True), json.dumps(STACK, indent="\t")


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "stack").write_bytes(content)
        return read_objects(str(tmp_path / "stack"))

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("text", "count"),
    [(YAML, 1), (JSON, 1), (f"{JSON}\n{JSON}\n", 2), (json.dumps(STACK, ensure_ascii=False)[:-1] + ",}", 1)],
    ids=["yaml", "json", "json-stream", "trailing-comma"],
)
def test_a_saved_form_gives_the_same_objects(text, count, encoding, read):
    assert read(text.replace("\n", "\r\n").encode(encoding)) == [STACK] * count


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a:\n\tb: hunter2\n", "line 2: .*spaces, not tabs"),
        ("a:\xa0hunter2\nb: 2\n".encode(), "no-break space"),
        ("a: Zoë hunter2\n".encode("cp1252"), "Save it as UTF-8"),
        (b"a: !!int hunter2\n", "YAML tag"),
        (b"a: !!bool hunter2\n", "YAML tag"),
        (b'a: "hunter2\\ud83d"\n', "surrogate"),
        (b'{"a": "hunter2\\ud83d\\udd25",\n}', "line 2: Not valid JSON"),
    ],
)
def test_a_broken_file_is_refused_with_the_cause_but_not_its_text(content, cause, read):
    with pytest.raises(UserError, match=cause) as refused:
        read(content)
    assert "hunter2" not in str(refused.value)
