"""What is wrong with a containerd configuration: what stops the daemon, what stops CRI, and what is ignored."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from typing import Any

from ..._core import tables
from ..._core.catalogue import Code
from ..._core.findings import Finding, Refusal
from ..._core.wording import some_of
from ..._formats.text import BOM
from ..._formats.toml import toml_file
from ..._planning.draft import Draft
from . import schema
from .config import PLUGIN_LISTS, REGISTRY, Config
from .schema import Key

_CRI_NAMES = (schema.SHORT_NAME, schema.GRPC, schema.IMAGES, schema.RUNTIME)
# The types that containerd insists on, with None standing for any key.
_SHAPES: dict[tuple[str | None, ...], type] = {
    (): dict,
    ("config_path",): str,
    ("mirrors",): dict,
    ("mirrors", None): dict,
    ("mirrors", None, "endpoint"): list,
    ("configs",): dict,
    ("configs", None): dict,
    ("configs", None, "auth"): dict,
    ("configs", None, "tls"): dict,
    ("auths",): dict,
    ("auths", None): dict,
}
_TYPE_NAMES = {dict: "a table", str: "a string", list: "a list", int: "a number"}


def require_readable(files: Draft, config: Config) -> None:
    """Refuse a configuration whose very shape containerd would reject."""
    for path, document in config.documents.items():
        shapes = {
            "version": int,
            "imports": list,
            "plugins": dict,
            **dict.fromkeys(PLUGIN_LISTS, list),
        }
        for name, expected in shapes.items():
            if name in document and not isinstance(document[name], expected):
                raise _fatal(files, path, (name,), f"{name} must be {_TYPE_NAMES[expected]}")
    for path, version in config.sources(REGISTRY):
        table = schema.spell(version, REGISTRY)
        for key, expected in _misshapen(tables.get(config.documents[path], table), (), ()):
            raise _fatal(
                files, path, table + key, f"{(REGISTRY + key)[-1]} must be {_TYPE_NAMES[expected]}"
            )


def _misshapen(value: Any, key: Key, pattern: tuple[str | None, ...]) -> Iterator[tuple[Key, type]]:
    if value is not None and not isinstance(value, _SHAPES[pattern]):
        yield key, _SHAPES[pattern]
    elif isinstance(value, dict):
        for name, item in value.items():
            for child in {(*pattern, name), (*pattern, None)} & _SHAPES.keys():
                yield from _misshapen(item, (*key, name), child)


def require_startable(files: Draft, config: Config) -> None:
    """Refuse a configuration with which this binary would not start."""
    binary, newest = config.binary, schema.newest_accepted(config.binary)
    for path, target in config.missing_imports:
        raise _fatal(files, path, ("imports",), f"it imports {target}, which does not exist")
    for path, document in config.documents.items():
        if (files.content(path) or b"").startswith(BOM) and not schema.tolerates_byte_order_mark(
            binary
        ):
            raise _at(
                path, 1, "it starts with a byte-order mark, which this containerd cannot read"
            )
        if binary < (1, 5) and (line := toml_file.first_dotted_key(files.text(path) or "")):
            raise _at(path, line, "this containerd cannot read dotted keys, only [table] headers")
        if newest and document.get("version", 1) > newest:
            raise _fatal(
                files, path, ("version",), f"this containerd reads only up to `version = {newest}`"
            )
        if config.declared(path) > 1 and binary >= (1, 3):
            _require_long_names(files, path, document, tables_too=binary < (2,))


def _require_long_names(
    files: Draft, path: str, document: dict[str, Any], tables_too: bool
) -> None:
    named: list[tuple[Key, Any]] = [
        ((key,), name) for key in PLUGIN_LISTS for name in document.get(key, ())
    ]
    named += [(("plugins", name), name) for name in document.get("plugins", {}) if tables_too]
    for key, name in named:
        if "." not in str(name):
            long_name = (
                f'"{schema.GRPC}"' if name == schema.SHORT_NAME else "its long io.containerd name"
            )
            raise _fatal(
                files,
                path,
                key,
                f"with `version` 2 or later, the plugin {name} must be called {long_name}",
            )


def _fatal(files: Draft, path: str, key: Key, reason: str) -> Refusal:
    return _at(path, toml_file.line_of(files.text(path) or "", key), reason)


def _at(path: str, line: int | None, reason: str) -> Refusal:
    fix = "The file was left alone. Correct it by hand, then run again."
    return Refusal(
        Code.CONTAINERD_CONFIG, f"{path}{f', line {line}' if line else ''}: {reason}.", fix
    )


def files_disabling_cri(config: Config) -> list[str]:
    return [
        path
        for path, document in config.documents.items()
        if any(name in _CRI_NAMES for name in document.get("disabled_plugins", ()))
    ]


def enable_cri(config: Config) -> None:
    for path in files_disabling_cri(config):
        document = config.documents[path]
        document["disabled_plugins"] = [
            name for name in document["disabled_plugins"] if name not in _CRI_NAMES
        ]


class WhyIgnored(Enum):
    NO_SUCH_KEY = "this version has no such key"
    WRONG_TABLE = "their table's name does not fit the file's `version` and this containerd"
    REPLACED = "a later import, or a table with an older name, replaces their whole table"


@dataclass(frozen=True)
class IgnoredSettings:
    """The CRI settings of one file that have a value and are never read."""

    path: str
    keys: list[Key]
    why: WhyIgnored  # of the first

    @property
    def finding(self) -> Finding:
        message = f"containerd ignores some settings in its configuration: {self.why.value}."
        fix = "Remove them, or an upgrade may wake them."
        listed = some_of([tables.dotted(key) for key in self.keys], 3)
        return Finding(Code.IGNORED_CONFIG, "warning", message, fix, f"{self.path}: {listed}")


def ignored_settings(config: Config, group: str | None = None) -> Iterator[IgnoredSettings]:
    """Yield what this binary ignores in each file: among all CRI settings, or in one group."""
    for path, document in config.documents.items():
        ignored = []
        for leaf, value in tables.leaves({"plugins": document.get("plugins", {})}):
            key = schema.cri_key(leaf)
            if value and key and group in (None, key[0]) and not _is_read(config, path, leaf):
                ignored.append(leaf)
        if ignored:
            yield IgnoredSettings(path, ignored, _why_ignored(config, path, ignored[0]))


def _is_read(config: Config, path: str, leaf: Key) -> bool:
    key = schema.cri_key(leaf) or ()
    too_new = key == (*REGISTRY, "config_path") and config.binary < (1, 5)
    is_tls = key[:2] == (*REGISTRY, "configs") and key[3:4] == ("tls",)
    return (
        config.takes_effect(path, leaf)
        and not too_new
        and not (is_tls and not (1, 3) <= config.binary < (2,))
    )


def _why_ignored(config: Config, path: str, leaf: Key) -> WhyIgnored:
    if config.takes_effect(path, leaf):
        return WhyIgnored.NO_SUCH_KEY
    if schema.TABLES[leaf[1]] not in config.schemas(path):
        return WhyIgnored.WRONG_TABLE
    return WhyIgnored.REPLACED
