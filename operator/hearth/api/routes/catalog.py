"""What the service offers: resource types, template versions and their functions."""

import re
import time
from contextlib import suppress
from importlib.metadata import version

from hearth.api.access.call import Call, Route
from hearth.api.errors import Fault, bad_request, forbidden, not_found
from hearth.api.reading import schemas
from hearth.api.writing import checks
from hearth.cloud.wire import Json
from hearth.kube.leadership.leases import read_leases
from hearth.kube.status.summaries import timestamp
from hearth.resources.catalog import all_types, find_type, why_missing
from hearth.resources.core.base import ResourceType
from hearth.template.syntax.versions import DIALECTS

# By the name in lower case, without `Fn::` and underscores.
_FUNCTIONS = {
    "and": "True if all its conditions are.",
    "base64": "Gives its text unchanged.",
    "contains": "True if a list has a value.",
    "digest": "The hash of a text.",
    "equals": "True if two values are equal.",
    "filter": "A list without some values.",
    "findinmap": "A value from the template's Mappings.",
    "getatt": "An attribute of a resource.",
    "getattr": "An attribute of a resource.",
    "getazs": "The cloud's availability zones.",
    "getfile": "The text of a file.",
    "getparam": "The value of a parameter.",
    "getresource": "The id of a resource.",
    "if": "One of two values, by a condition.",
    "join": "Joins the items of a list into text.",
    "listconcat": "Joins lists into one.",
    "listconcatunique": "Joins lists into one, without repeats.",
    "listjoin": "Joins the items of lists into text.",
    "makeurl": "A URL made of its parts.",
    "mapmerge": "Merges maps. The last value of a key wins.",
    "mapreplace": "A map with some keys or values exchanged.",
    "memberlisttomap": "A map made of a list of members.",
    "not": "The opposite of a condition.",
    "or": "True if any of its conditions is.",
    "ref": "The value of a parameter, or the id of a resource.",
    "repeat": "One copy of a value for each item of some lists.",
    "replace": "A text with its placeholders filled in.",
    "resourcefacade": "What the parent template says of this one.",
    "select": "One item of a list or a map.",
    "split": "Splits a text into a list.",
    "strreplace": "A text with its placeholders filled in.",
    "strreplacestrict": "Like str_replace, but each placeholder must occur.",
    "strreplacevstrict": "Like str_replace_strict, but no value may be empty.",
    "strsplit": "Splits a text into a list.",
    "yaql": "The result of a yaql expression.",
}


async def types(call: Call) -> Json:
    offered, query, listed = checks.services_of(call), call.http.query, []
    # A caller's regular expression could run for ever, so the name is matched as plain text.
    words = query.get("name", "").strip("^$").split(".*")
    for name, declared in all_types().items():
        with suppress(Fault):
            checks.require_offered(call, declared, offered)
            if (
                all(word in name for word in words)
                and query.get("support_status", "SUPPORTED").upper() == "SUPPORTED"
            ):
                listed.append({"resource_type": name, "description": declared.summary})
    return {
        "resource_types": listed
        if call.flag("with_description")
        else [each["resource_type"] for each in listed]
    }


async def type_schema(call: Call) -> Json:
    return schemas.type_schema(_declared(call))


async def type_template(call: Call) -> Json:
    if (kind := call.http.query.get("template_type", "cfn")) not in ("hot", "cfn"):
        raise bad_request("template_type must be hot or cfn.")
    return schemas.type_template(_declared(call), hot=kind == "hot")


async def versions(call: Call) -> Json:
    return {
        "template_versions": [
            {
                "version": f"{key}.{name}",
                "type": "hot" if dialect.hot else "cfn",
                "aliases": [
                    f"{key}.{other}" for other in dialects if other != name and dialects[other] is dialect
                ],
            }
            for key, dialects in DIALECTS.items()
            for name, dialect in dialects.items()
            if name == dialect.version
        ]
    }


async def functions(call: Call) -> Json:
    key, _, name = call["version"].partition(".")
    if not (dialect := DIALECTS.get(key, {}).get(name)):
        raise not_found("template version", call["version"])
    found = [*dialect.functions, *filter(None, [dialect.if_name])]
    found += dialect.condition_functions if call.flag("with_condition_func") else ()
    return {
        "template_functions": [
            {"functions": each, "description": _FUNCTIONS[re.sub("^fn::|_", "", each.lower())]}
            for each in dict.fromkeys(found)
        ]
    }


async def build_info(call: Call) -> Json:
    revision = {"revision": f"hearth {version('hearth-operator')}"}
    return {"api": revision, "engine": revision}


async def services(call: Call) -> Json:
    """One for each shard of the operator."""
    if not call.caller.is_admin:
        raise forbidden("Only an admin may list the services.")
    kube = call.services.kube
    return {
        "services": [
            {
                "id": lease.name,
                "engine_id": lease.name,
                "binary": "hearth",
                "topic": "engine",
                "host": lease.holder,
                "hostname": lease.holder,
                "status": "up"
                if lease.holder and time.time() < lease.renewed_at + lease.duration
                else "down",
                "updated_at": timestamp(lease.renewed_at),
            }
            for lease in await read_leases(kube, kube.connection.namespace)
        ]
    }


def _declared(call: Call) -> ResourceType:
    if not (declared := find_type(call["type"])):
        raise Fault(404, "EntityNotFound", why_missing(call["type"][:300]))
    checks.require_offered(call, declared, checks.services_of(call))
    return declared


ROUTES = [
    Route("GET", "/resource_types", types),
    Route("GET", "/resource_types/{type}", type_schema),
    Route("GET", "/resource_types/{type}/template", type_template),
    Route("GET", "/template_versions", versions),
    Route("GET", "/template_versions/{version}/functions", functions),
    Route("GET", "/build_info", build_info),
    Route("GET", "/services", services),
]
