"""registries.conf and its drop-ins. A later file replaces the whole entry for a prefix, mirrors and all."""

from __future__ import annotations

import posixpath
import re
from dataclasses import dataclass
from typing import Any

from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.tables import get
from ..._formats.toml import toml_file
from ..._formats.toml.statements import parse
from ..._planning.draft import Draft
from .config import Config

Table = dict[str, Any]

SYSTEM_FILE = "/etc/containers/registries.conf"
_V2_KEYS = {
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
_OURS = re.compile(r"z+-nodemend-(.+)\.conf")
_HEADER = (
    "# Written by nodemend. This replaces the entries with the same prefix in earlier files.\n\n"
)
_MOST_ZS = 20


@dataclass(frozen=True)
class Entry:
    path: str
    table: Table  # with `prefix` and `location` filled in


def plain(name: str) -> Table:
    return {"prefix": name, "location": name}


def meaning(table: Table) -> Table:
    """Without the keys that only state a default."""
    kept = {key: value for key, value in table.items() if value}
    return {**kept, "mirror": list(map(meaning, kept["mirror"]))} if "mirror" in kept else kept


def is_ours(path: str, name: str) -> bool:
    match = _OURS.fullmatch(posixpath.basename(path))
    return bool(match and match[1] == _file_part(name))


def _file_part(name: str) -> str:
    return name.replace(":", "_")


class RegistriesConf:
    def __init__(self, files: Draft, config: Config) -> None:
        self._files = files
        own = f"{config.home}/.config/containers/registries.conf"
        named = config.from_unit("registries_conf") or config.variable("CONTAINERS_REGISTRIES_CONF")
        named_directory = config.from_unit("registries_conf_dir") or config.variable(
            "CONTAINERS_REGISTRIES_CONF_DIR"
        )
        self.hides_system_files = not named and files.content(own) is not None
        self.main = named or (own if self.hides_system_files else SYSTEM_FILE)
        usual = [f"{own}.d"] if self.hides_system_files else [f"{SYSTEM_FILE}.d", f"{own}.d"]
        self.directories = [named_directory.rstrip("/")] if named_directory else usual
        drop_ins = (path for each in self.directories for path in files.glob(f"{each}/*.conf"))
        self.paths = [self.main, *(path for path in drop_ins if not files.is_directory(path))]
        self.entries: dict[str, list[Entry]] = {}  # by prefix, the winner last
        for path in self.paths:
            for prefix, table in _read(files, path, is_main=path == self.main).items():
                self.entries.setdefault(prefix, []).append(Entry(path, table))

    def covering(self, name: str, *, without_ours: bool = False) -> Entry | None:
        """The longest prefix that matches. An entry for a bare host also matches that host with any port."""
        host = names.split_port(name)[0]
        wildcards = [f"*{host[dot.start() :]}" for dot in re.finditer(r"\.", host)]
        for prefix in (name, host, *wildcards):
            found = [
                each
                for each in self.entries.get(prefix, ())
                if not (without_ours and is_ours(each.path, name))
            ]
            if found:
                return found[-1]
        return None

    def table(self, name: str, *, without_ours: bool = False) -> Table:
        """What is in force for a registry, as an entry of its own would say it."""
        entry = self.covering(name, without_ours=without_ours)
        if entry is None:
            return plain(name)
        if entry.table["prefix"] != name and names.split_port(name)[1]:
            # The port would be added to each location, which leaves none of them of any use.
            return plain(name) | {
                key: True for key in ("insecure", "blocked") if entry.table.get(key)
            }
        return {**entry.table, "prefix": name, "location": entry.table["location"] or name}

    def narrower(self) -> dict[str, list[str]]:
        """The prefixes with a path, by their registry. Each takes its repositories out of the registry's entry."""
        found: dict[str, list[str]] = {}
        for prefix in sorted(self.entries):
            if "/" in prefix and self.entries[prefix]:
                found.setdefault(names.host_of(prefix), []).append(prefix)
        return found

    def put(self, name: str, tables: list[Table]) -> None:
        """Bring these entries of a registry into force. Our drop-in holds those that the other files get wrong."""
        if all(
            meaning(table) == meaning(self._in_force(name, table["prefix"])) for table in tables
        ):
            return
        needed = [
            each
            for each in tables
            if meaning(each) != meaning(self._in_force(name, each["prefix"], without_ours=True))
        ]
        earlier = [entry for table in tables for entry in self.entries.get(table["prefix"], ())]
        path = self._path_after(
            name, [each.path for each in earlier if not is_ours(each.path, name)]
        )
        old_paths = [each.path for each in earlier if is_ours(each.path, name)]
        self._require_only_ours([*old_paths, path], {table["prefix"] for table in tables})
        for old in old_paths:
            self._files.delete(old)
        for table in tables:
            kept = [
                each
                for each in self.entries.get(table["prefix"], ())
                if not is_ours(each.path, name)
            ]
            self.entries[table["prefix"]] = kept + ([Entry(path, table)] if table in needed else [])
        if needed:
            self._files.write(path, _rendered(needed))

    def _in_force(self, name: str, prefix: str, *, without_ours: bool = False) -> Table:
        if prefix == name:
            return self.table(name, without_ours=without_ours)
        found = [
            each for each in self.entries[prefix] if not (without_ours and is_ours(each.path, name))
        ]
        return found[-1].table if found else plain(prefix)

    def _path_after(self, name: str, rivals: list[str]) -> str:
        last = max(rivals, key=self.paths.index, default=self.main)
        directory = self.directories[0] if last == self.main else posixpath.dirname(last)
        for count in range(2, _MOST_ZS):
            path = f"{directory}/{'z' * count}-nodemend-{_file_part(name)}.conf"
            if last == self.main or path > last:
                return path
        raise Refusal(
            Code.CRIO_CONFIG,
            f"No drop-in can be named to sort after {last}.",
            "Give that file a name that starts 50-.",
        )

    def _require_only_ours(self, paths: list[str], prefixes: set[str]) -> None:
        for path in paths:
            others = self._files.load(path, toml_file, Code.CRIO_CONFIG).keys() - {"registry"}
            if others or _read(self._files, path, is_main=False).keys() - prefixes:
                message = f"{path} is rewritten whole, and someone has added other settings to it."
                raise Refusal(
                    Code.CRIO_CONFIG, message, "Move them to a file of their own, then run again."
                )


def _rendered(tables: list[Table]) -> str:
    document = parse("")
    document["registry"] = [
        dict(sorted(meaning(each).items(), key=lambda item: item[0] == "mirror")) for each in tables
    ]
    return _HEADER + str(document.as_string()).strip() + "\n"


def _read(files: Draft, path: str, *, is_main: bool) -> dict[str, Table]:
    """A file's entries by prefix, of which the first wins. Raises a refusal if CRI-O would reject the file."""
    data = files.load(path, toml_file, Code.CRIO_CONFIG)
    old = _old_format(data)
    if old is not None and (not is_main or data.keys() & _V2_KEYS):
        place = "beside newer keys" if is_main else "in a drop-in"
        raise _invalid(
            files, path, "registries", f"the old [registries.*] tables cannot stand {place}"
        )
    listed = data.get("registry", []) if old is None else old
    if not _are_tables(listed) or not all(_are_tables(each.get("mirror", [])) for each in listed):
        raise _invalid(
            files, path, "registry", "`registry` and `mirror` are lists, written [[registry]]"
        )
    found: dict[str, Table] = {}
    switches: dict[str, tuple[bool, bool]] = {}
    for each in listed:
        if reason := _fault(each):
            raise _invalid(files, path, "registry" if old is None else "registries", reason)
        location = each.get("location", "").rstrip("/")
        table = {
            **each,
            "prefix": each.get("prefix", "").rstrip("/") or location,
            "location": location,
        }
        state = (bool(each.get("insecure")), bool(each.get("blocked")))
        if switches.setdefault(location or table["prefix"], state) != state:
            raise _invalid(
                files,
                path,
                "registry",
                f"the entries for {location} disagree on `insecure` or `blocked`",
            )
        found.setdefault(table["prefix"], table)
    return found


def _old_format(data: Table) -> list[Table] | None:
    lists = {
        key: get(data, ("registries", key, "registries")) for key in ("search", "insecure", "block")
    }
    if all(each is None for each in lists.values()):
        return None
    found: dict[str, Table] = {}
    for key, switch in (("insecure", "insecure"), ("block", "blocked")):
        for location in lists[key] or ():
            found.setdefault(str(location).rstrip("/"), {"location": location})[switch] = True
    return list(found.values())


def _are_tables(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def _fault(table: Table) -> str | None:
    for each in (table, *table.get("mirror", ())):
        for key, expected in _KEY_TYPES.items():
            if key in each and not isinstance(each[key], expected):
                return f"`{key}` has a value of the wrong type"
        if any(
            each.get(key, "").startswith(("http://", "https://")) for key in ("prefix", "location")
        ):
            return "a `location` or `prefix` starts with a scheme"
        if not each.get("location") and not each.get("prefix", "").startswith("*."):
            return "an entry has no `location`"
    return None


def _invalid(files: Draft, path: str, key: str, reason: str) -> Refusal:
    line = toml_file.line_of(files.text(path) or "", (key,)) or 1
    message = f"{path}, from line {line}: CRI-O can neither start nor reload with this file, since {reason}."
    return Refusal(
        Code.CRIO_CONFIG, message, "The file was left alone. Correct it by hand, then run again."
    )
