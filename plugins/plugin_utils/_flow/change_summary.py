"""The line by which the journal lists a change: what it did on this node, with no value that could be a secret."""

from __future__ import annotations

import contextlib
import posixpath
import re
from typing import Any

from .._core import tables
from .._core.findings import Refusal
from .._core.route import Route, describe_route
from .._core.wording import some_of
from .._formats import json_file
from .._formats.toml import toml_file
from .._planning.draft import Draft
from .._planning.plan import Plan
from .._planning.snapshot import NeedMore
from .._runtimes.selection import chosen_runtimes

_FORMATS = {".toml": toml_file, ".json": json_file}
_FLAG_OR_VARIABLE = re.compile(r"(?m)(?<![^\s\"'=])(--[\w-]+)(?:=([^\s\"']*))?|^(\w+)=(?!.*--)(.*)")
_MOST_SHOWN = 3


def summarise(plan: Plan) -> str:
    changes = plan.files.changes()
    routes = _changed_routes(plan) if changes else {}
    parts = []
    if routes:
        parts.append(
            "registries: "
            + some_of([f"{name} ({way})" for name, way in routes.items()], _MOST_SHOWN)
        )
    # A registry's own directory says no more than its route has.
    files = [
        path
        for path, _old, _new in changes
        if posixpath.basename(posixpath.dirname(path)) not in routes
    ]
    if files:
        described = [_describe_file(plan, path) for path in files[:_MOST_SHOWN]]
        parts.append(some_of([*described, *files[_MOST_SHOWN:]], _MOST_SHOWN))
    commands = [
        step.get("label") or " ".join(step["run"])
        for step in plan.work.steps
        if step["type"] == "command"
    ]
    if commands:
        parts.append(some_of(commands, 1))
    return "; ".join(parts)


def _changed_routes(plan: Plan) -> dict[str, str]:
    routes = {}
    for runtime in chosen_runtimes(plan):
        for name in plan.work.record["registries"]:
            with contextlib.suppress(Refusal, NeedMore):
                before, after = runtime.route(plan.before, name), runtime.route(plan.files, name)
                if before != after:
                    routes[name] = _describe_route_change(name, before, after)
    return routes


def _describe_route_change(name: str, before: Route, after: Route) -> str:
    if describe_route(name, before) != describe_route(name, after):
        return describe_route(name, after)
    has_new_login = [endpoint.login for endpoint in before] != [
        endpoint.login for endpoint in after
    ]
    return "another login" if has_new_login else "another certificate"


def _describe_file(plan: Plan, path: str) -> str:
    name = posixpath.basename(path)
    if plan.files.content(path) is None:
        return f"{name} removed"
    before, after = _settings(plan.before, path), _settings(plan.files, path)
    changed = [
        _setting(key[-1], after.get(key))
        for key in {**before, **after}
        if before.get(key) != after.get(key)
    ]
    if changed:
        return f"{name} ({some_of(list(dict.fromkeys(changed)), _MOST_SHOWN)})"
    return f"{name} added" if plan.before.content(path) is None else f"{name} edited"


def _settings(files: Draft, path: str) -> dict[tables.Key, Any]:
    suffix = posixpath.splitext(path)[1]
    if suffix in _FORMATS:
        with contextlib.suppress(Refusal):
            return dict(tables.leaves(files.load(path, _FORMATS[suffix])))
    text = files.lenient_text(path) or ""
    if "-----BEGIN" in text:
        return {}
    found = _FLAG_OR_VARIABLE.findall(text)
    return {(flag or variable,): flag_value or value for flag, flag_value, variable, value in found}


def _setting(name: str, value: Any) -> str:
    if value is None:
        return f"no {name}"
    text = str(value).lower()
    return f"{name}={text}" if re.fullmatch(r"true|false|\d{1,3}", text) else name
