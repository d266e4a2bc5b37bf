"""Reads a template's sections. It goes on past a mistake, so that one run can report them all."""

from typing import Any

from hearth.template.data.errors import (
    Location,
    Problem,
    TemplateError,
    kind,
    placed,
    quote,
    suggestion,
)
from hearth.template.data.limits import Limits
from hearth.template.files.documents import Document
from hearth.template.syntax.declarations import check_groups, read_parameter
from hearth.template.syntax.expressions import Compiler, Literal, children, is_function, written
from hearth.template.syntax.model import Output, Template, WrittenResource
from hearth.template.syntax.versions import AWS, DIALECTS, HEAT_CFN, HOT, VERSION_KEYS, Dialect
from hearth.template.workers.runner import Runner

# Takes the place of a resource whose type is unusable, so that references to it cause no further errors.
_STAND_IN = "OS::Heat::None"
_FIELD_TYPES: dict[str, tuple[Any, str]] = {
    "properties": (dict, "a map"),
    "metadata": (dict, "a map"),
    "update_policy": (dict, "a map"),
    "deletion_policy": (str, "text"),
    "external_id": (str, "text"),
    "condition": (str | bool, "a condition's name or a boolean"),
}


def parse_template(document: Document, base: str, runner: Runner, limits: Limits) -> Template:
    """Raises only if the document is no template, or is full of mistakes. Otherwise see its `problems`."""
    template = Template(document.name, base, document, _dialect(document))
    dialect = template.dialect
    _check_names(template, limits)
    _check_sections(template)
    for name, body in _section(template, "parameters").items():
        template.parameters[name] = read_parameter(template, name, body, runner)
    if dialect.hot and document.data.get("parameter_groups"):
        check_groups(template, document.data["parameter_groups"])
    if not dialect.hot:
        template.mappings = document.data.get("Mappings") or {}

    resources = _section(template, "resources")
    compiler = Compiler(document, dialect, resources)
    for name, body in _section(template, "conditions").items() if dialect.has_conditions else ():
        node = template.conditions[name] = compiler.compile(body, condition=True)
        if not isinstance(body, bool) and not is_function(node):
            message = f"The condition {name} must be true, false or a condition function, not {kind(body)}."
            template.complain(message, dialect.key("conditions"), name)
            template.conditions[name] = Literal(True)
    for name, body in resources.items():
        template.resources[name] = _resource(template, compiler, name, body)
    for name, body in _section(template, "outputs").items():
        template.outputs[name] = _output(template, compiler, name, body)
    template.warnings += document.warnings + compiler.warnings
    return template


def _dialect(document: Document) -> Dialect:
    data = document.data
    if not isinstance(data, dict):
        message = "The file is empty." if data is None else f"A template must be a map, not {kind(data)}."
        raise TemplateError(Problem(message, Location(document.name)))
    present = [key for key in VERSION_KEYS if key in data]
    if not present:
        near = next((key for key in list(data)[:100] if suggestion(key, VERSION_KEYS)), None)
        hint = f" Is {near} a misspelling of it?" if near else ""
        if data.get("kind") == "Stack":
            hint = " It is a Stack, which `hearth plan -f` takes."
        raise TemplateError(Problem(f"This is not a template: it has no {HOT}.{hint}", document.locate(near)))
    keys = [key for key in present if isinstance(data[key], str)] or present[:1]
    if len(keys) > 1:
        raise TemplateError(Problem(f"Keep only one of {' and '.join(keys)}.", document.locate(keys[1])))
    versions, version = DIALECTS[keys[0]], data[keys[0]]
    if not isinstance(version, str) or version not in versions:
        message = f"{keys[0]} must be one of {', '.join(versions)}, not {quote(version)}."
        raise TemplateError(Problem(message, document.locate(keys[0])))
    return versions[version]


def _check_names(template: Template, limits: Limits) -> None:
    for section in map(template.dialect.key, ("parameters", "conditions", "resources", "outputs")):
        entries = template.document.data.get(section)
        for name in entries if isinstance(entries, dict) else ():
            with placed(template.locate(section, name)):
                limits.check_name(name, f"A name in {section}")


def _check_sections(template: Template) -> None:
    dialect = template.dialect
    sections = [HOT, "parameter_groups"] if dialect.hot else [AWS, HEAT_CFN, "Mappings"]
    sections += map(dialect.key, ("description", "parameters", "resources", "outputs"))
    if dialect.has_conditions:
        sections.append(dialect.key("conditions"))
    for key in template.document.data:
        if key not in sections:
            template.complain(_not_allowed(key, "a section", sections, template), key)


def _not_allowed(key: str, what: str, allowed: list[str], template: Template) -> str:
    dialect = template.dialect
    if dialect.hot and not dialect.has_conditions and key in ("conditions", "condition", "external_id"):
        return f"{key} needs template version 2016-10-14 or later."
    return f"{quote(key)} is not {what}.{template.hint(what, key, allowed)}"


def _section(template: Template, name: str) -> dict[str, Any]:
    key = template.dialect.key(name)
    section = template.document.data.get(key)
    if isinstance(section, dict):
        return section
    if section is not None and (section or name == "conditions"):
        template.complain(f"The section {key} must be a map, not {kind(section)}.", key)
    return {}


def _resource(template: Template, compiler: Compiler, name: str, body: Any) -> WrittenResource:
    dialect = template.dialect
    path = (dialect.key("resources"), name)
    resource = WrittenResource(name, _STAND_IN, path, template.locate(*path))

    def complain(message: str, *keys: Any) -> None:
        template.complain(message, *path, *keys, resource=name)

    if not name or "/" in name:
        complain("A resource's name cannot be empty or contain a slash.")
    if not isinstance(body, dict):
        complain(f"A resource must be a map with a {dialect.key('type')}, not {kind(body)}.")
        return resource
    fields = ["properties", "metadata", "update_policy", "deletion_policy"]
    if dialect.has_conditions:
        fields += ["condition", "external_id"] if dialect.hot else ["condition"]
    allowed = [dialect.key(key) for key in ("type", "depends_on", "description", *fields)]
    for key in body:
        if key in allowed:
            continue
        message = _not_allowed(key, "a key of a resource", allowed, template)
        if dialect.hot:
            complain(message, key)
        else:
            template.warnings.append(
                Problem(f"{message} It has no effect.", template.locate(*path, key), name)
            )

    type_name = body.get(dialect.key("type"))
    if type_name and isinstance(type_name, str):
        resource.type = type_name
    else:
        complain(f"A resource needs a {dialect.key('type')}, written out as text.", dialect.key("type"))
    if isinstance(description := body.get(dialect.key("description"), ""), str):
        resource.description = description
    else:
        complain("The description must be text.", dialect.key("description"))
    depends_on = body.get(dialect.key("depends_on"), [])
    depends_on = [depends_on] if isinstance(depends_on, str) else depends_on
    if isinstance(depends_on, list) and all(isinstance(other, str) for other in depends_on):
        resource.depends_on = depends_on
    else:
        complain(f"{dialect.key('depends_on')} must be a name or a list of names.", dialect.key("depends_on"))

    for field in fields:
        key = dialect.key(field)
        if key not in body:
            continue
        node = compiler.compile(body[key], condition=field == "condition")
        wanted, wanted_name = _FIELD_TYPES[field]
        # A function may compute any of them but the properties as a whole.
        if field == "properties" if is_function(node) else not isinstance(body[key], wanted):
            complain(f"{key} must be {wanted_name}, not {kind(written(node))}.", key)
        elif field == "properties":
            resource.properties = children(node)
        else:
            resource.fields[field] = node
    return resource


def _output(template: Template, compiler: Compiler, name: str, body: Any) -> Output:
    dialect = template.dialect
    path = (dialect.key("outputs"), name)
    value, condition = dialect.key("value"), dialect.key("condition")
    if not isinstance(body, dict) or value not in body:
        template.complain(f"The output {name} must be a map with a {value}.", *path)
        return Output(Literal(None), None, template.locate(*path))
    allowed = [dialect.key("description"), value, *([condition] if dialect.has_conditions else [])]
    for key in body:
        if key not in allowed:
            message = _not_allowed(key, "a key of an output", allowed, template)
            template.warnings.append(Problem(f"{message} It has no effect.", template.locate(*path, key)))
    conditional = dialect.has_conditions and condition in body
    test = compiler.compile(body[condition], condition=True) if conditional else None
    return Output(compiler.compile(body[value]), test, template.locate(*path, value))
