"""The line by which the journal lists a change. It shows no value that could be a secret."""

from __future__ import annotations

import contextlib
import posixpath
import re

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
from .actions import describe_commands

_FORMATS = {".toml": toml_file, ".json": json_file}
_FLAG_OR_VARIABLE = re.compile(
    r"(?<![^\s\"'=])(--[\w-]+)(?:=([^\s\"']*))?"  # --flag or --flag=value
    r"|^(\w+)=(?!.*--)(.*)",  # NAME=value, unless the value holds flags
    re.MULTILINE,
)
_HARMLESS_VALUE = re.compile(r"true|false|\d{1,3}")
_MOST_SHOWN = 3


def summarise(plan: Plan) -> str:
    """Return what the plan does on this node: to its registries, to other files, and by command."""
    paths = [path for path, _old, _new in plan.files.changes()]
    routes = _changed_routes(plan) if paths else {}
    parts = []
    if routes:
        registries = [f"{name} ({route})" for name, route in routes.items()]
        parts.append(f"registries: {some_of(registries, _MOST_SHOWN)}")

    # A registry's own directory says no more than its route has.
    other_paths = [path for path in paths if _directory_name(path) not in routes]
    if other_paths:
        described = [_describe_file(plan, path) for path in other_paths[:_MOST_SHOWN]]
        only_counted = other_paths[_MOST_SHOWN:]
        parts.append(some_of(described + only_counted, _MOST_SHOWN))

    commands = describe_commands(plan.work.steps)
    if commands:
        parts.append(some_of(commands, 1))
    return "; ".join(parts)


def _directory_name(path: str) -> str:
    return posixpath.basename(posixpath.dirname(path))


def _changed_routes(plan: Plan) -> dict[str, str]:
    routes = {}
    for runtime in chosen_runtimes(plan):
        for name in plan.work.record["registries"]:
            with contextlib.suppress(Refusal, NeedMore):
                before = runtime.route(plan.before, name)
                after = runtime.route(plan.files, name)
                if before != after:
                    routes[name] = _describe_route_change(name, before, after)
    return routes


def _describe_route_change(name: str, before: Route, after: Route) -> str:
    if describe_route(name, before) != describe_route(name, after):
        return describe_route(name, after)
    old_logins = [endpoint.login for endpoint in before]
    new_logins = [endpoint.login for endpoint in after]
    if old_logins != new_logins:
        return "another login"
    return "another certificate"


def _describe_file(plan: Plan, path: str) -> str:
    name = posixpath.basename(path)
    if plan.files.content(path) is None:
        return f"{name} removed"
    settings = _changed_settings(plan, path)
    if settings:
        return f"{name} ({some_of(settings, _MOST_SHOWN)})"
    if plan.before.content(path) is None:
        return f"{name} added"
    return f"{name} edited"


def _changed_settings(plan: Plan, path: str) -> list[str]:
    before = _settings(plan.before, path)
    after = _settings(plan.files, path)
    described = []
    for key in before | after:
        if before.get(key) != after.get(key):
            described.append(_describe_setting(key[-1], after.get(key)))
    return list(dict.fromkeys(described))


def _settings(files: Draft, path: str) -> dict[tables.Key, object]:
    suffix = posixpath.splitext(path)[1]
    if suffix in _FORMATS:
        with contextlib.suppress(Refusal):
            return dict(tables.leaves(files.load(path, _FORMATS[suffix])))

    text = files.lenient_text(path) or ""
    if "-----BEGIN" in text:
        return {}
    settings: dict[tables.Key, object] = {}
    for flag, flag_value, variable, variable_value in _FLAG_OR_VARIABLE.findall(text):
        if flag:
            settings[(flag,)] = flag_value
        else:
            settings[(variable,)] = variable_value
    return settings


def _describe_setting(name: str, value: object) -> str:
    if value is None:
        return f"no {name}"
    text = str(value).lower()
    if _HARMLESS_VALUE.fullmatch(text):
        return f"{name}={text}"
    return name
