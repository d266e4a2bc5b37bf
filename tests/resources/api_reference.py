"""Prints docs/reference/type-api.md from the docstrings of `hearth.resources.api`, for `make docs`."""

import ast
import inspect
import itertools
import re
import sys
from dataclasses import dataclass

from hearth.cloud import wire
from hearth.cloud.markers import Marker
from hearth.resources import api
from hearth.resources.core import schema

_INTRODUCTION = """\
# The type API

<!-- Generated from the docstrings by `make docs`. Do not edit. -->

This page lists all that `hearth.resources.api` exports, with the most used first.
[Adding resource types](../guides/extending.md) shows how the pieces fit.
`Property` and `Marker` are not exported:
`string` and its kin return the first, and `ctx.marker` is the second."""
_FIRST = ("RestType", "ResourceType", "LedgerType", "Context", "Collection", "Marker", "Property")
_ALIASES = {"Json": wire, "Props": schema}


@dataclass(frozen=True)
class Entry:
    """A name that a module or a class defines. `group` is the comment that heads its part of the class."""

    name: str
    signature: str
    doc: str
    group: str


def entries(owner):
    source = inspect.getsource(owner)
    tree, lines = ast.parse(source), source.splitlines()
    body = tree.body if inspect.ismodule(owner) else tree.body[0].body
    for node, following in itertools.pairwise([*body, None]):
        headings = re.findall(r"^    # (.*)\.$", "\n".join(lines[: node.lineno]), re.MULTILINE)
        group = headings[-1] if headings else ""
        if isinstance(node, ast.Assign | ast.AnnAssign):
            name = (node.targets[0] if isinstance(node, ast.Assign) else node.target).id
            yield Entry(name, name, following.value.value if isinstance(following, ast.Expr) else "", group)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield Entry(node.name, _signature(node), ast.get_docstring(node) or "", group)


def _signature(node):
    if isinstance(node, ast.ClassDef) or node.decorator_list:
        return node.name
    names = [each.arg for each in node.args.args if each.arg != "self"]
    names += [f"*{node.args.vararg.arg}"] if node.args.vararg else []
    names += [f"{each.arg}=" for each in node.args.kwonlyargs]
    names += [f"**{node.args.kwarg.arg}"] if node.args.kwarg else []
    return f"{'async ' if isinstance(node, ast.AsyncFunctionDef) else ''}{node.name}({', '.join(names)})"


def exports():
    """Each name with its object and its entry."""
    named = {name: getattr(api, name) for name in api.__all__}
    named |= {"Marker": Marker, "Property": schema.Property}
    for name in dict.fromkeys((*_FIRST, *named)):
        module = _ALIASES.get(name) or inspect.getmodule(named[name])
        yield named[name], next(entry for entry in entries(module) if entry.name == name)


def members(owner):
    """Those that it adds. One that it overrides is described with its base."""
    inherited = {name for base in owner.__mro__[1:] if base.__module__ != "builtins" for name in vars(base)}
    return [each for each in entries(owner) if each.name[0] != "_" and each.name not in inherited]


def is_class(exported):
    return inspect.isclass(exported) and exported.__module__.startswith("hearth.")


def markdown():
    blocks, others = [_INTRODUCTION], []
    for exported, entry in exports():
        if not is_class(exported):
            others.append(entry)
            continue
        bases = [base.__name__ for base in exported.__bases__ if base.__name__ in api.__all__]
        blocks += [f"## {entry.name}", entry.doc, *(f"It is a [{base}](#{base.lower()})." for base in bases)]
        if issubclass(exported, api.Waiting | api.Blocked):
            made = next(each for each in entries(exported) if each.name == "__init__")
            blocks.append(f"Raise `{made.signature.replace('__init__', entry.name)}`.")
        for group, grouped in itertools.groupby(members(exported), lambda each: each.group):
            blocks += [f"### {group}"] if group else []
            blocks += _listing(list(grouped))
    return "\n\n".join([*blocks, "## Functions and aliases", *_listing(others)]) + "\n"


def _listing(listed):
    """Fields with no docstring of their own are explained by their names, or by their class's."""
    bare = ", ".join(f"`{each.signature}`" for each in listed if not each.doc)
    rows = [f"| `{each.signature}` | {' '.join(each.doc.split())} |" for each in listed if each.doc]
    table = ["\n".join(["| Name | Meaning |", "|---|---|", *rows])] if rows else []
    return [f"It has {bare}{', and these:' if rows else '.'}", *table] if bare else table


if __name__ == "__main__":
    sys.stdout.buffer.write(markdown().encode())
