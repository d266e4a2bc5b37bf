import codecs
import gzip
import json

import pytest

from hearth.template.data.errors import TemplateError
from hearth.template.files.documents import read_document

MAIN = """heat_template_version: 2021-04-16
parameters:
  name: {type: string}
resources:
  child: {type: my lib/the child.yaml, properties: {name: {get_param: name}}}
outputs:
  text:
    value: {get_attr: [child, text]}
"""
CHILD = """heat_template_version: 2021-04-16
parameters:
  name: {type: string}
outputs:
  text:
    value:
      str_replace:
        params: {NAME: {get_param: name}}
        template: |
          Grüße,
          NAME
"""
ENVIRONMENT = "parameters:\n  name: Zoë\n"


def as_json(text):
    return json.dumps(read_document(text, "sample").data, indent="\t").encode()


FORMS = {
    "clean": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16-unmarked": lambda text: text.encode("utf-16-le"),
    "markers": lambda text: f"%YAML 1.1\n---\n{text}...\n".encode(),
    "trailing-marker": lambda text: f"---\n{text}---\n".encode(),
    "quoted-version": lambda text: text.replace("2021-04-16", "'2021-04-16'").encode(),
    "json-with-tabs": as_json,
    "json-with-bom": lambda text: codecs.BOM_UTF8 + as_json(text).replace(b"\n", b"\r\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_reads_like_a_clean_file(form, hearth, write):
    texts = {"a folder/main.yaml": MAIN, "a folder/my lib/the child.yaml": CHILD, "env.yaml": ENVIRONMENT}
    write({name: FORMS[form](text) for name, text in texts.items()})
    run = hearth("render", "-t", "a folder/main.yaml", "-e", "env.yaml", "-o", "json")
    assert (run.err, run.json["outputs"]) == ("", {"text": "Grüße,\nZoë\n"})


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("main.yaml", "main.yaml:9:1: error: The file"),
        ("env.yaml", "env.yaml:3:1: error: The file"),
        ("my lib/the child.yaml", "main.yaml:5:11: error: my lib/the child.yaml"),
    ],
)
def test_another_encoding_is_refused_with_the_file_and_the_cure(name, start, hearth, write):
    texts = {"main.yaml": MAIN, "my lib/the child.yaml": CHILD, "env.yaml": ENVIRONMENT.replace("ë", "e")}
    write(texts | {name: f"{texts[name]}# Zoë\n".encode("cp1252")})
    run = hearth("validate", "-t", "main.yaml", "-e", "env.yaml")
    assert run.code == 1
    assert run.out.splitlines()[0] == f"{start} is neither UTF-8 nor UTF-16 text. Save it as UTF-8."


def test_empty_sections_and_empty_environments_are_fine(hearth, write):
    write(
        {
            "main.yaml": "HOT\nparameter_groups:\nparameters:\nconditions:\nresources:\noutputs:\n",
            "sections.yaml": "parameters:\nparameter_defaults:\nresource_registry:\n",
            "comment.yaml": "# nothing yet\n",
        }
    )
    run = hearth("validate", "-t", "main.yaml", "-e", "sections.yaml", "-e", "comment.yaml", "--strict")
    assert (run.code, run.out) == (0, "main.yaml: valid\n")


def test_merge_keys_yield_to_own_keys_and_to_earlier_maps():
    data = read_document("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {x: 0, <<: [*a, *b]}\n", "sample").data
    assert data["c"] == {"x": 0, "y": 1, "z": 2}


def test_json_keeps_its_own_numbers_and_escapes():
    assert read_document('{"n": 1e3, "s": "\\ud83d\\udd25\\/"}', "sample").data == {
        "n": 1000.0,
        "s": "\U0001f525/",
    }


@pytest.mark.parametrize("text", ["parameters:\n  a: 1\n  a: 2\n", '{"parameters":\n {"a": 1,\n  "a": 2}}'])
def test_a_duplicate_key_warns_and_the_last_wins(text, hearth, write):
    write({"main.yaml": "HOT\nparameters: {a: {type: number}}\noutputs: {a: {value: {get_param: a}}}\n"})
    write({"env.yaml": text})
    run = hearth("render", "-t", "main.yaml", "-e", "env.yaml", "-o", "json")
    assert run.json["outputs"] == {"a": 2}
    assert run.err == 'env.yaml:3:3: warning: The key "a" is also on line 2. The last one wins.\n'


@pytest.mark.parametrize(
    ("text", "line", "reason"),
    [
        ("a:\n\tb: 1\n", 2, "spaces, not tabs"),
        ("a:\xa01\nb: 2\n", 2, "no-break space"),
        ("a: 1\n---\nb: 2\n", 2, "second YAML document"),
        ("a: 1\nb: !Ref x\n", 2, "tag"),
        ("a: &a\n  b: *a\n", 2, "anchor"),
        ("a: 1\nb: {{ jinja }}\n", 2, "quotes"),
        ("a: 1\nb: \x00\n", 2, "control character"),
        ("a: 1\npassword: 'hunter2' x\n", 2, "Not valid YAML"),
    ],
)
def test_a_broken_file_is_refused_with_its_line_but_not_its_text(text, line, reason):
    with pytest.raises(TemplateError, match=reason) as raised:
        read_document(text, "sample")
    assert raised.value.problems[0].location.line == line
    assert "hunter2" not in str(raised.value)


def test_a_parameter_file_is_taken_as_text_unless_it_is_none(hearth, write):
    write({"main.yaml": "HOT\nparameters: {a: {type: string}}\noutputs: {a: {value: {get_param: a}}}\n"})
    write({"text": "Zoë\r\n".encode("utf-16"), "archive": gzip.compress(b"payload", mtime=0)})
    command = "render", "-t", "main.yaml", "-o", "json", "--parameter-file"
    assert hearth(*command, "a=text").json["outputs"] == {"a": "Zoë\r\n"}
    refused = hearth(*command, "a=archive")
    assert refused.code == 1
    assert "archive:1:1: error: The file is not text." in refused.err
    write({"old": "Zoë".encode("cp1252")})
    assert "old:1:1: error: The file is neither UTF-8 nor UTF-16 text." in hearth(*command, "a=old").err
