"""Reading a hosts.toml: as its author meant it, and as one version of containerd takes it."""

from __future__ import annotations

import re
from dataclasses import replace

from ....module_utils._files import Json
from ..._core import tables
from ..._core.catalogue import Code
from ..._core.findings import Finding, OverLimit, Refusal
from ..._core.tables import Key
from ..._core.versions import Version
from ..._formats.text import BOM
from ..._formats.toml import toml_file
from ..._planning.draft import Draft, parsing
from ..shared import certs_directory
from . import schema
from .hosts_file import CAPABILITIES, Entry, HostsFile, path_in

_FIRST_WITH_OPTIONAL_HOST_TABLE = (1, 7, 32)
_FIRST_WITH_NEW_PARSER = (2,)
_FIRST_WITH_DIAL_TIMEOUT = (2, 1)
_LEFT_ALONE = "The file was left alone. Correct or remove it, then run again."
_FIELD_TYPES: dict[str, tuple[type, ...]] = {
    "ca": (str, list),
    "client": (str, list),
    "skip_verify": (bool,),
    "header": (dict,),
    "capabilities": (list,),
    "override_path": (bool,),
}
_KEYS = ("server", "dial_timeout", *_FIELD_TYPES)
_DURATION = re.compile(r"|0|(?:[\d.]+(?:ns|us|\u00b5s|ms|s|m|h))+")
# Go's URL parser takes anything in a path, but no space or stray colon before it.
_PARSABLE_URL = re.compile(
    r"(?:https?://(?!/)|(?!https?://))(?:[^/\s]*@)?(?:\[[^]]+\]|[^/\s:]*)(?::\d*)?(?:[/?#].*)?",
    re.DOTALL,
)


def read(files: Draft, directory: str, binary: Version) -> HostsFile:
    """Return a directory's file as it was meant. Refuse one that containerd cannot parse."""
    path = path_in(directory)
    content = files.content(path)
    if not content:
        return _from_loose_certificates(files, directory)
    data = _load(files, path, binary)
    if content.startswith(BOM) and not schema.tolerates_byte_order_mark(binary):
        raise _invalid(path, 1, "it starts with a byte-order mark")
    hosts = data.pop("host", {})
    if not isinstance(hosts, dict) or not all(isinstance(host, dict) for host in hosts.values()):
        line = _line_of(files, path, ("host",))
        if stops_the_daemon(files, directory, binary):
            raise _fatal(path, line)
        raise _invalid(path, line, "`host` must hold tables")

    data = _with_usual_keys(data, binary)
    server_url = data.pop("server", None)
    file = HostsFile(
        directory,
        hosts=[Entry(url, _with_usual_keys(fields, binary)) for url, fields in hosts.items()],
        server=Entry(str(server_url) if server_url else None, data),
    )
    dropped = dropped_hosts(files, directory, binary)
    for entry in file.entries:
        if entry is not file.server and entry.url in dropped and not _wrongly_typed_key(entry):
            continue  # containerd looks no closer at these
        table = () if entry is file.server else ("host", entry.url or "")
        if entry.url and not _PARSABLE_URL.fullmatch(entry.url):
            line = _line_of(files, path, table or ("server",))
            raise _invalid(path, line, "a URL has a space or a colon where none can be")
        key = _bad_field(entry, binary)
        if key:
            line = _line_of(files, path, (*table, key))
            raise _invalid(path, line, f"`{key}` has a value that it rejects")
    return file


def read_in_force(files: Draft, directory: str, binary: Version) -> HostsFile:
    """Return a directory's settings as containerd takes them: without a file that it rejects."""
    try:
        if not lacks_host_table(files, directory, binary):
            file = read(files, directory, binary)
            dropped = dropped_hosts(files, directory, binary)
            return replace(file, hosts=[host for host in file.hosts if host.url not in dropped])
    except OverLimit:
        raise
    except Refusal:
        pass
    return _from_loose_certificates(files, directory)


def is_rejected(files: Draft, directory: str, binary: Version) -> bool:
    if why_unreadable(files, directory, binary):
        return True
    return lacks_host_table(files, directory, binary)


def why_unreadable(files: Draft, directory: str, binary: Version) -> Finding | None:
    try:
        read(files, directory, binary)
    except OverLimit:
        raise
    except Refusal as refusal:
        return refusal.finding
    return None


def misspelt_scheme(files: Draft, directory: str, binary: Version) -> Finding | None:
    for entry in read_in_force(files, directory, binary).entries:
        if entry.url and ":/" in entry.url and not entry.url.startswith(("http://", "https://")):
            message = (
                f"{path_in(directory)} has a URL that containerd misreads: "
                "it must begin with http:// or https://, in lower case."
            )
            return Finding(Code.CONTAINERD_CONFIG, "error", message, _LEFT_ALONE)
    return None


def lacks_capabilities(files: Draft, directory: str, binary: Version, name: str) -> Finding | None:
    """Return a finding if the registry itself has entries, and none of them is asked for tags."""
    own = [entry for entry in read(files, directory, binary).entries if entry.serves(name)]
    if not own or any(entry.capabilities >= {"pull", "resolve"} for entry in own):
        return None
    return capabilities_finding(directory, name)


def capabilities_finding(directory: str, name: str) -> Finding:
    message = (
        f"In {path_in(directory)}, {name} lacks the capability `pull` or `resolve`, "
        "and containerd needs both to ask it for a tag."
    )
    return Finding(Code.IGNORED_CONFIG, "error", message, "Add both. No restart is needed.")


def is_misread(files: Draft, directory: str, binary: Version) -> bool:
    """Return whether containerd skips some of a readable file, which saving it again mends."""
    if why_unreadable(files, directory, binary):
        return False
    return lacks_host_table(files, directory, binary) or bool(
        hosts_to_revive(files, directory, binary)
    )


def lacks_host_table(files: Draft, directory: str, binary: Version) -> bool:
    """Return whether this version rejects the file for having no `host` table."""
    path = path_in(directory)
    if binary >= _FIRST_WITH_OPTIONAL_HOST_TABLE or not files.content(path):
        return False
    return "host" not in _load(files, path, binary)


def dropped_hosts(files: Draft, directory: str, binary: Version) -> list[str]:
    """Return the hosts of a readable file that containerd 2 skips: those with no header."""
    path = path_in(directory)
    if binary < _FIRST_WITH_NEW_PARSER or not files.content(path):
        return []
    headers = {header[:2] for header in toml_file.headers(files.text(path) or "")}
    hosts = _load(files, path, binary).get("host", {})
    return [url for url in hosts if ("host", url) not in headers]


def hosts_to_revive(files: Draft, directory: str, binary: Version) -> list[str]:
    """Return the skipped hosts that can get a header without spoiling the whole file."""
    dropped = dropped_hosts(files, directory, binary)
    urls = []
    for entry in read(files, directory, binary).hosts:
        url = entry.url or ""
        if url in dropped and _PARSABLE_URL.fullmatch(url) and not _bad_field(entry, binary):
            urls.append(url)
    return urls


def stops_the_daemon(files: Draft, directory: str, binary: Version) -> bool:
    """Return whether a pull makes containerd panic, as it sorts hosts that are not all tables."""
    if binary >= _FIRST_WITH_NEW_PARSER:
        return False
    try:
        hosts = _load(files, path_in(directory), binary).get("host")
    except Refusal:
        return False
    if not isinstance(hosts, dict) or len(hosts) < 2:
        return False
    return not all(isinstance(host, dict) for host in hosts.values())


def _load(files: Draft, path: str, binary: Version) -> Json:
    if binary >= _FIRST_WITH_NEW_PARSER:
        return files.load(path, toml_file, Code.CONTAINERD_CONFIG)
    with parsing(path, Code.CONTAINERD_CONFIG):  # 1.x takes any bytes in a comment
        return toml_file.load(files.lenient_text(path) or "")


def _with_usual_keys(fields: Json, binary: Version) -> Json:
    """Return the fields with each key that containerd reads in another case spelt as usual."""
    usual = {}
    for key, value in fields.items():
        is_read = binary >= _FIRST_WITH_NEW_PARSER or key.isupper()
        is_respelt = is_read and key.lower() in _KEYS and key.lower() not in fields
        usual[key.lower() if is_respelt else key] = value
    return usual


def _from_loose_certificates(files: Draft, directory: str) -> HostsFile:
    """Read a directory as Docker does, which containerd does without a usable hosts.toml."""
    file = HostsFile(directory)
    ca_files = certs_directory.ca_files(files, directory)
    if ca_files:
        file.server.fields["ca"] = ca_files
    client_files = certs_directory.client_files(files, directory)
    if client_files:
        file.server.fields["client"] = client_files
    return file


def _wrongly_typed_key(entry: Entry) -> str | None:
    for key, types in _FIELD_TYPES.items():
        if key in entry.fields and not isinstance(entry.fields[key], types):
            return key
    return None


def _bad_field(entry: Entry, binary: Version) -> str | None:
    fields = entry.fields
    wrongly_typed = _wrongly_typed_key(entry)
    if wrongly_typed:
        return wrongly_typed
    for value in fields.get("header", {}).values():
        if not all(isinstance(item, str) for item in tables.as_list(value)):
            return "header"
    timeout = fields.get("dial_timeout", "")
    is_duration = isinstance(timeout, str) and _DURATION.fullmatch(timeout)
    if binary >= _FIRST_WITH_DIAL_TIMEOUT and not is_duration:
        return "dial_timeout"
    unknown = {str(name).lower() for name in fields.get("capabilities", ())} - CAPABILITIES
    if binary >= (2, 2):
        unknown.discard("referrers")
    return "capabilities" if unknown else None


def _invalid(path: str, line: int | None, reason: str) -> Refusal:
    message = f"{path}, line {line or 1}: containerd ignores this file, since {reason}."
    return Refusal(Code.CONTAINERD_CONFIG, message, _LEFT_ALONE)


def _fatal(path: str, line: int | None) -> Refusal:
    message = (
        f"{path}, line {line or 1}: containerd crashes at any pull from this registry, "
        'since `host` holds something other than [host."URL"] tables.'
    )
    return Refusal(Code.CONTAINERD_CONFIG, message, _LEFT_ALONE)


def _line_of(files: Draft, path: str, leaf: Key) -> int | None:
    return toml_file.line_of(files.lenient_text(path) or "", leaf)
