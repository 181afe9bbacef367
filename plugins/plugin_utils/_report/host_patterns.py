"""Inventory names as host patterns, since Ansible parses whatever `hosts` or `--limit` is given."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

# Ansible takes a pattern that equals a host's name for that host, before it tries groups, globs
# and subscripts. But first it splits at commas, strips spaces, and looks for a leading !, & or @.
# A leading - would be an option.
_SURVIVES_PARSING = re.compile(r"(?![\s!&@-])[^,{}]+(?<!\s)")
_ONE_WORD = re.compile(r"[\w.@/-]+")
_LONGEST_LIMIT = 1000


def exact_pattern(name: str) -> str:
    """Return a pattern for this host alone. It has no comma, brace or control character."""
    if _SURVIVES_PARSING.fullmatch(name) and name.isprintable():
        return name
    expression = "".join(_escaped(character) for character in name)
    return rf"~{expression}\Z"


def _escaped(character: str) -> str:
    if character.isalnum():
        return character
    if character.isascii():
        return rf"\x{ord(character):02x}"
    return rf"\U{ord(character):08x}"


def limit_argument(names: Sequence[str], temporary_directory: Path) -> str:
    """Return the value of a --limit for these hosts.

    A long list is written to a file beside Ansible's temporary directory, to outlast the run.
    """
    patterns = [exact_pattern(name) for name in names]
    lines = "".join(f"{pattern}\n" for pattern in patterns)
    if len(lines) > _LONGEST_LIMIT:
        content = lines.encode()
        digest = hashlib.sha256(content).hexdigest()
        path = temporary_directory.with_name(f"nodemend-{digest[:12]}.limit")
        path.write_bytes(content)
        patterns = [f"@{path}"]
    return joined(patterns)


def joined(patterns: Sequence[str]) -> str:
    # Ansible splits an argument that has no comma at spaces and colons.
    if len(patterns) == 1 and not _ONE_WORD.fullmatch(patterns[0]):
        return f"{patterns[0]},"
    return ",".join(patterns)
