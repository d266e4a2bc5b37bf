"""The template versions, each written as what it changed from the one before."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from hearth.template.functions import logic, lookups, loops, structures, text
from hearth.template.functions.base import Function

HOT, AWS, HEAT_CFN = "heat_template_version", "AWSTemplateFormatVersion", "HeatTemplateFormatVersion"
VERSION_KEYS = (HOT, AWS, HEAT_CFN)


@dataclass(frozen=True)
class Dialect:
    """What one version allows. HOT dates sort as text, so `since` compares them."""

    version: str
    hot: bool
    functions: Mapping[str, Function]
    # Function names of older versions, which are errors here rather than plain data.
    removed: tuple[str, ...] = ()
    condition_functions: Mapping[str, Function] = field(default_factory=dict)
    if_name: str | None = None

    @property
    def has_conditions(self) -> bool:
        return self.if_name is not None

    def since(self, version: str) -> bool:
        return self.hot and self.version >= version

    def key(self, name: str) -> str:
        """A HOT key as this format spells it: depends_on is DependsOn in CloudFormation."""
        return name if self.hot else name.title().replace("_", "")

    def then(self, version: str, drop: tuple[str, ...] = (), **added: Function) -> "Dialect":
        kept = {name: function for name, function in self.functions.items() if name not in drop}
        return replace(self, version=version, functions=kept | added, removed=self.removed + drop)


_CFN_SHARED = {
    "Fn::Base64": text.BASE64,
    "Fn::GetAZs": lookups.GET_AZS,
    "Fn::Join": text.JOIN,
    "Fn::MemberListToMap": structures.MEMBERS_TO_MAP,
    "Fn::Replace": text.CFN_REPLACE,
    "Fn::ResourceFacade": lookups.CFN_FACADE,
    "Fn::Select": structures.SELECT,
    "Fn::Split": text.CFN_SPLIT,
    "Ref": lookups.REF,
}
_CFN = _CFN_SHARED | {"Fn::FindInMap": structures.FIND_IN_MAP, "Fn::GetAtt": lookups.CFN_GET_ATT}
_CFN_CONDITIONS = {
    "Fn::And": logic.AND,
    "Fn::Equals": logic.EQUALS,
    "Fn::FindInMap": structures.FIND_IN_MAP,
    "Fn::Not": logic.CFN_NOT,
    "Fn::Or": logic.OR,
    "Ref": lookups.REF_PARAMETER,
}
_CONDITIONS = {
    "and": logic.AND,
    "equals": logic.EQUALS,
    "get_param": lookups.GET_PARAM,
    "not": logic.NOT,
    "or": logic.OR,
}

_ICEHOUSE = Dialect("", True, _CFN_SHARED).then(
    "2013-05-23",
    get_attr=lookups.GET_ATTR_THEN_SELECT,
    get_file=lookups.GET_FILE,
    get_param=lookups.GET_PARAM,
    get_resource=lookups.GET_RESOURCE,
    list_join=text.JOIN,
    resource_facade=lookups.FACADE,
    str_replace=text.REPLACE,
)
_JUNO = _ICEHOUSE.then(
    "2014-10-16", tuple(name for name in _CFN_SHARED if name != "Fn::Select"), get_attr=lookups.GET_ATTR
)
_KILO = _JUNO.then("2015-04-30", digest=text.DIGEST, repeat=loops.REPEAT)
_LIBERTY = _KILO.then(
    "2015-10-15",
    ("Fn::Select",),
    get_attr=lookups.GET_ATTR_OR_ALL,
    list_join=text.JOIN_SEVERAL,
    str_replace=text.REPLACE_STRUCTURES,
    str_split=text.SPLIT,
)
_MITAKA = _LIBERTY.then("2016-04-08", map_merge=structures.MAP_MERGE)
_NEWTON = replace(_MITAKA, condition_functions=_CONDITIONS, if_name="if").then(
    "2016-10-14", map_replace=structures.MAP_REPLACE, repeat=loops.REPEAT_MAPS, yaql=loops.YAQL
)
_OCATA = _NEWTON.then("2017-02-24", filter=structures.FILTER, str_replace_strict=text.REPLACE_STRICT)
_PIKE = replace(
    _OCATA, condition_functions=_CONDITIONS | {"contains": structures.CONTAINS, "yaql": loops.YAQL}
).then(
    "2017-09-01",
    contains=structures.CONTAINS,
    list_concat=structures.CONCAT,
    list_concat_unique=structures.CONCAT_UNIQUE,
    make_url=text.MAKE_URL,
    repeat=loops.REPEAT_ZIPS,
    str_replace_vstrict=text.REPLACE_VERY_STRICT,
)
_NAMED = {
    "newton": _NEWTON,
    "ocata": _OCATA,
    "pike": _PIKE,
    "queens": _PIKE.then("2018-03-02"),
    "rocky": _PIKE.then("2018-08-31"),
    "wallaby": _PIKE.then("2021-04-16"),
}
_DATED = (_ICEHOUSE, _JUNO, _KILO, _LIBERTY, _MITAKA, *_NAMED.values())

DIALECTS: dict[str, dict[str, Dialect]] = {
    HOT: {dialect.version: dialect for dialect in _DATED} | _NAMED,
    AWS: {"2010-09-09": Dialect("2010-09-09", False, _CFN, (), _CFN_CONDITIONS, "Fn::If")},
    HEAT_CFN: {"2012-12-12": Dialect("2012-12-12", False, _CFN)},
}


def is_template(data: Any) -> bool:
    return isinstance(data, dict) and any(key in data for key in VERSION_KEYS)


def first_version_with(name: str) -> str | None:
    """The HOT version that brought a function."""
    return next((each.version for each in _DATED if name in each.functions or name == each.if_name), None)
