"""What in a containerd configuration stops the daemon, or its CRI."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._core import tables
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.tables import Key
from ..._formats.text import BOM
from ..._formats.toml import toml_file
from ..._planning.draft import Draft
from . import schema
from .config import PLUGIN_LISTS, Config
from .schema import REGISTRY

# The types that containerd insists on: at the top of a file, and below `registry`.
_TOP_TYPES: dict[str, type] = {
    "version": int,
    "imports": list,
    "plugins": dict,
    "disabled_plugins": list,
    "required_plugins": list,
}
_ANY_NAME = None
_Pattern = tuple[str | None, ...]
_REGISTRY_TYPES: dict[_Pattern, type] = {
    (): dict,
    ("config_path",): str,
    ("mirrors",): dict,
    ("mirrors", _ANY_NAME): dict,
    ("mirrors", _ANY_NAME, "endpoint"): list,
    ("configs",): dict,
    ("configs", _ANY_NAME): dict,
    ("configs", _ANY_NAME, "auth"): dict,
    ("configs", _ANY_NAME, "tls"): dict,
    ("auths",): dict,
    ("auths", _ANY_NAME): dict,
}
_TYPE_NAMES = {dict: "a table", str: "a string", list: "a list", int: "a number"}


def require_readable(files: Draft, config: Config) -> None:
    """Refuse a configuration whose very shape containerd would reject."""
    for path, document in config.documents.items():
        for name, expected in _TOP_TYPES.items():
            if name in document and not isinstance(document[name], expected):
                raise _wrong_type(files, path, (name,), expected)
    for path, version in config.sources(REGISTRY):
        table_path = schema.spell(version, REGISTRY)
        table = tables.get(config.documents[path], table_path)
        for leaf, expected in _misshapen(table, table_path, ()):
            raise _wrong_type(files, path, leaf, expected)


def _misshapen(value: Any, leaf: Key, pattern: _Pattern) -> Iterator[tuple[Key, type]]:
    """Yield each path at or below `leaf` whose value has the wrong type, and the right type."""
    expected = _REGISTRY_TYPES[pattern]
    if value is not None and not isinstance(value, expected):
        yield leaf, expected
    elif isinstance(value, dict):
        for name, item in value.items():
            for child_pattern in ((*pattern, name), (*pattern, _ANY_NAME)):
                if child_pattern in _REGISTRY_TYPES:
                    yield from _misshapen(item, (*leaf, name), child_pattern)


def require_startable(files: Draft, config: Config) -> None:
    """Refuse a configuration with which this binary would not start."""
    for path, target in config.missing_imports:
        reason = f"it imports {target}, which does not exist"
        raise _fault_at_key(files, path, ("imports",), reason)

    newest = schema.newest_accepted(config.binary)
    for path, document in config.documents.items():
        _require_known_syntax(files, config, path)
        if newest and document.get("version", 1) > newest:
            reason = f"this containerd reads only up to `version = {newest}`"
            raise _fault_at_key(files, path, ("version",), reason)
        if config.declared(path) > 1 and config.binary >= (1, 3):
            _require_long_names(files, config, path)


def _require_known_syntax(files: Draft, config: Config, path: str) -> None:
    content = files.content(path) or b""
    if content.startswith(BOM) and not schema.tolerates_byte_order_mark(config.binary):
        reason = "it starts with a byte-order mark, which this containerd cannot read"
        raise _fault_at_line(path, 1, reason)
    if config.binary < (1, 5):
        line = toml_file.first_dotted_key(files.lenient_text(path) or "")
        if line:
            reason = "this containerd cannot read dotted keys, only [table] headers"
            raise _fault_at_line(path, line, reason)


def _require_long_names(files: Draft, config: Config, path: str) -> None:
    document = config.documents[path]
    for key in PLUGIN_LISTS:
        for plugin in document.get(key, ()):
            _require_long_name(files, path, (key,), str(plugin))
    if config.binary < (2,):
        for plugin in document.get("plugins", {}):
            _require_long_name(files, path, ("plugins", plugin), plugin)


def _require_long_name(files: Draft, path: str, leaf: Key, plugin: str) -> None:
    if schema.is_long_name(plugin):
        return
    long_name = f'"{schema.GRPC}"' if plugin == schema.SHORT_NAME else "its long io.containerd name"
    reason = f"with `version` 2 or later, the plugin {plugin} must be called {long_name}"
    raise _fault_at_key(files, path, leaf, reason)


def _wrong_type(files: Draft, path: str, leaf: Key, expected: type) -> Refusal:
    return _fault_at_key(files, path, leaf, f"{leaf[-1]} must be {_TYPE_NAMES[expected]}")


def _fault_at_key(files: Draft, path: str, leaf: Key, reason: str) -> Refusal:
    return _fault_at_line(path, toml_file.line_of(files.lenient_text(path) or "", leaf), reason)


def _fault_at_line(path: str, line: int | None, reason: str) -> Refusal:
    place = f"{path}, line {line}" if line else path
    fix = "The file was left alone. Correct it by hand, then run again."
    return Refusal(Code.CONTAINERD_CONFIG, f"{place}: {reason}.", fix)


def files_disabling_cri(config: Config) -> list[str]:
    paths = []
    for path, document in config.documents.items():
        if any(_is_cri(plugin) for plugin in document.get("disabled_plugins", ())):
            paths.append(path)
    return paths


def enable_cri(config: Config) -> None:
    for path in files_disabling_cri(config):
        document = config.documents[path]
        document["disabled_plugins"] = without_cri(document["disabled_plugins"])


def without_cri(plugins: list[Any]) -> list[Any]:
    return [plugin for plugin in plugins if not _is_cri(plugin)]


def _is_cri(plugin: object) -> bool:
    return str(plugin) in schema.TABLES
