"""One registries.conf or drop-in: its `[[registry]]` tables, and what CRI-O rejects in it."""

from __future__ import annotations

from ....module_utils._files import Json
from ..._core import tables
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._formats.toml import toml_file
from ..._formats.toml.statements import parse
from ..._planning.draft import Draft

Table = Json  # one [[registry]] or [[registry.mirror]]

_NEW_FORMAT_KEYS = {
    "registry",
    "unqualified-search-registries",
    "credential-helpers",
    "short-name-mode",
    "aliases",
}
_KEY_TYPES = {
    "prefix": str,
    "location": str,
    "insecure": bool,
    "blocked": bool,
    "mirror-by-digest-only": bool,
}
_HEADER = (
    "# Written by nodemend. This replaces the entries with the same prefix in earlier files.\n\n"
)


def plain_table(prefix: str) -> Table:
    """Return the table that says the same as having none."""
    return {"prefix": prefix, "location": prefix}


def without_defaults(table: Table) -> Table:
    """Return a copy without the keys that only state a default."""
    kept = {key: value for key, value in table.items() if value}
    if "mirror" in kept:
        kept["mirror"] = [without_defaults(mirror) for mirror in kept["mirror"]]
    return kept


def means_the_same(table: Table, other: Table) -> bool:
    return without_defaults(table) == without_defaults(other)


def render(registry_tables: list[Table]) -> str:
    """Return the text of a drop-in of ours."""
    written = []
    for table in registry_tables:
        table = without_defaults(table)
        if "mirror" in table:
            table["mirror"] = table.pop("mirror")  # in TOML, inner tables come after the keys
        written.append(table)
    document = parse("")
    document["registry"] = written
    return _HEADER + str(document.as_string()).strip() + "\n"


def read(files: Draft, path: str, *, is_main: bool) -> dict[str, Table]:
    """Return a file's tables by prefix, with `prefix` and `location` filled in.

    Raise Refusal if CRI-O would reject the file.
    """
    document = files.load(path, toml_file, Code.CRIO_CONFIG)
    converted = _converted_from_old_format(document)
    if converted is None:
        top_key = "registry"
        written_tables = document.get("registry", [])
    elif is_main and _NEW_FORMAT_KEYS.isdisjoint(document):
        top_key = "registries"
        written_tables = converted
    else:
        place = "beside newer keys" if is_main else "in a drop-in"
        reason = f"the old [registries.*] tables cannot stand {place}"
        raise _invalid(files, path, "registries", reason)

    if not _is_list_of_registries(written_tables):
        reason = "`registry` and `mirror` are lists, written [[registry]]"
        raise _invalid(files, path, "registry", reason)

    by_prefix: dict[str, Table] = {}
    switches_by_location: dict[str, tuple[bool, bool]] = {}
    for written in written_tables:
        fault = _fault_in_registry(written)
        if fault:
            raise _invalid(files, path, top_key, fault)
        location = written.get("location", "").rstrip("/")
        prefix = written.get("prefix", "").rstrip("/") or location

        switches = (bool(written.get("insecure")), bool(written.get("blocked")))
        first_switches = switches_by_location.setdefault(location or prefix, switches)
        if switches != first_switches:
            reason = f"the entries for {location} disagree on `insecure` or `blocked`"
            raise _invalid(files, path, "registry", reason)
        if prefix not in by_prefix:  # within one file, the first wins
            by_prefix[prefix] = {**written, "prefix": prefix, "location": location}
    return by_prefix


def _converted_from_old_format(document: Json) -> list[Table] | None:
    """Return the tables that `[registries.*]` stand for, or None if the file has none of those."""
    searched = tables.get(document, ("registries", "search", "registries"))
    insecure = tables.get(document, ("registries", "insecure", "registries"))
    blocked = tables.get(document, ("registries", "block", "registries"))
    if searched is None and insecure is None and blocked is None:
        return None

    by_location: dict[str, Table] = {}
    for switch, locations in (("insecure", insecure), ("blocked", blocked)):
        for location in locations or ():
            table = by_location.setdefault(str(location).rstrip("/"), {"location": location})
            table[switch] = True
    return list(by_location.values())


def _is_list_of_registries(value: object) -> bool:
    if not isinstance(value, list) or not _is_list_of_tables(value):
        return False
    return all(_is_list_of_tables(table.get("mirror", [])) for table in value)


def _is_list_of_tables(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _fault_in_registry(registry: Table) -> str | None:
    for table in (registry, *registry.get("mirror", ())):
        for key, expected_type in _KEY_TYPES.items():
            if key in table and not isinstance(table[key], expected_type):
                return f"`{key}` has a value of the wrong type"
        prefix = table.get("prefix", "")
        location = table.get("location", "")
        if _has_scheme(prefix) or _has_scheme(location):
            return "a `location` or `prefix` starts with a scheme"
        if not location and not prefix.startswith("*."):
            return "an entry has no `location`"
    return None


def _has_scheme(text: str) -> bool:
    return text.startswith(("http://", "https://"))


def _invalid(files: Draft, path: str, key: str, reason: str) -> Refusal:
    line = toml_file.line_of(files.text(path) or "", (key,)) or 1
    message = (
        f"{path}, from line {line}: "
        f"CRI-O can neither start nor reload with this file, since {reason}."
    )
    fix = "The file was left alone. Correct it by hand, then run again."
    return Refusal(Code.CRIO_CONFIG, message, fix)
