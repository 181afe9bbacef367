"""Holding a plan's settings against what a program prints of its own configuration."""

import re
from typing import TYPE_CHECKING, List, Optional

from .._commands import run
from .._files import Json
from . import printed_toml
from .failure import Failure

if TYPE_CHECKING:
    from .._protocol.journal import DumpCheck, DumpedSetting

_SECONDS = {"ns": 1e-9, "us": 1e-6, "\u00b5s": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = re.compile(r"(\d+(?:\.\d+)?)(ns|us|\u00b5s|ms|s|m|h)")


def require(check: "DumpCheck") -> None:
    dump = _printed_by(check["argv"], check)
    needs_defaults = any(setting["is_removed"] or setting["table"] for setting in check["settings"])
    defaults = _printed_by(check["defaults_argv"], check) if needs_defaults else {}

    faults = []
    for setting in check["settings"]:
        fault = _fault(setting, dump, defaults)
        if fault:
            faults.append(f"{setting['name']}: {fault}")
    if faults:
        message = "This version of the daemon ignores a key, or takes its value from elsewhere."
        raise Failure("ignored-config", message, "; ".join(faults))


def _printed_by(argv: List[str], check: "DumpCheck") -> Json:
    done = run(argv, cwd=check["cwd"])
    if done.rc:
        raise Failure(check["code"], check["message"], done.complaint)
    return printed_toml.load(done.stdout)


def _fault(setting: "DumpedSetting", dump: Json, defaults: Json) -> Optional[str]:
    """The answer quotes no value, since any may be a secret."""
    value = setting["value"]
    shown = _look_up(dump, setting["place"])
    if setting["is_removed"]:
        is_default = _is_shown_as(value, _look_up(defaults, setting["place"]))
        return (
            "it still has the old value" if _is_shown_as(value, shown) and not is_default else None
        )

    if _look_up(defaults, setting["table"]) is None:
        return f"this version has no settings for {setting['table'][-1]}"
    if _is_shown_as(value, shown):
        return None
    return "this version has no such key there" if shown is None else "it has another value"


def _look_up(table: object, place: List[str]) -> object:
    """Go's parsers take a key in any letter case, and print it in their own."""
    for key in place:
        if not isinstance(table, dict):
            return None
        by_lower_case = {name.lower(): item for name, item in table.items()}
        table = table.get(key, by_lower_case.get(key.lower()))
    return table


def _is_shown_as(wanted: object, shown: object) -> bool:
    if shown is None:
        return wanted in ("", [])  # what is empty may be left out
    if isinstance(wanted, dict):  # the program fills in the other keys
        return all(_is_shown_as(item, _look_up(shown, [key])) for key, item in wanted.items())
    if isinstance(wanted, list) and isinstance(shown, list):
        matches = [[_is_shown_as(item, other) for other in shown] for item in wanted]
        has_no_other = all(any(row[index] for row in matches) for index in range(len(shown)))
        return has_no_other and all(any(row) for row in matches)
    return _comparable(wanted) == _comparable(shown)


def _comparable(value: object) -> object:
    if isinstance(value, bool):
        return value, "switch"  # to Python, true equals 1
    if isinstance(value, str) and value and not _DURATION_PART.sub("", value):
        parts = _DURATION_PART.findall(value)
        return round(sum(float(number) * _SECONDS[unit] for number, unit in parts), 9), "seconds"
    return value
