"""CRI-O's settings for pulls that no route shows, and that no variable can express."""

from __future__ import annotations

from collections.abc import Iterator

from ..._formats.toml import toml_file
from ..._planning.draft import Draft
from ..shared.insecure_ranges import parse_range
from ..shared.logins import LoginFiles, unexpressed_logins
from .config import PAUSE_AUTH_FILE
from .settings import CrioSettings

_FILE_KEYS = ("unqualified-search-registries", "aliases", "short-name-mode", "credential-helpers")


def inexpressible(files: Draft, settings: CrioSettings) -> Iterator[tuple[str, str]]:
    conf = settings.registries_conf
    for prefix, entries in sorted(conf.entries.items()):
        if not entries:
            continue
        table = entries[-1].table
        place = f"{entries[-1].path}: {prefix}"
        if "/" in prefix or "*" in prefix:
            yield "an entry for a part of a registry, or for a wildcard", place
        if table.get("blocked"):
            yield "`blocked`", place
        limits = [mirror.get("pull-from-mirror", "all") for mirror in table.get("mirror", ())]
        if table.get("mirror-by-digest-only") or set(limits) - {"all", ""}:
            yield "a mirror that serves only digests, or only tags", place
    for path in conf.paths:
        document = files.load(path, toml_file)
        yield from ((f"`{key}`", path) for key in _FILE_KEYS if document.get(key))
    for entry in filter(parse_range, settings.insecure_list):
        yield "an insecure range of addresses", entry
    for path in settings.logins.paths:
        yield from unexpressed_logins(files, LoginFiles([path]))
    if settings.config.get(PAUSE_AUTH_FILE):
        yield "separate logins for the pause image", str(settings.config.get(PAUSE_AUTH_FILE))
