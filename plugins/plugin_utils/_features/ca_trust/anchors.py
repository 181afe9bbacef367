"""Our certificate files in one directory. Each holds one certificate, and its name says which and for what."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..._core.certificates import Certificate, describe, hex_digits
from ..._core.findings import BadInput
from ..._planning.draft import Draft
from .wanted import NAME_PATTERN, TrustedCa

_DIGITS = 16
_ANY_ANCHOR = re.compile(rf"/nodemend[^/]*_[0-9a-f]{{{_DIGITS}}}\.\w+$")


def any_is_removed(files: Draft) -> bool:
    return any(new is None and _ANY_ANCHOR.search(path) for path, _old, new in files.changes())


class Anchors:
    def __init__(self, files: Draft, directory: str, suffix: str = ".crt") -> None:
        self._files = files
        self._directory = directory
        self._suffix = suffix
        self._pattern = re.compile(
            rf"nodemend(?:-({NAME_PATTERN}))?_([0-9a-f]{{{_DIGITS}}}){re.escape(suffix)}"
        )

    def paths(self) -> list[str]:
        return [path for path, _name, _digits in self._listed()]

    def certificates(self) -> list[Certificate]:
        return list(dict.fromkeys(each for path in self.paths() for each in self._read(path)))

    def install(self, name: str | None, certificates: Sequence[Certificate]) -> list[str]:
        """What had the same name goes, which is how a CA is rotated. Without a name, nothing does."""
        stem = f"{self._directory}/nodemend-{name}" if name else f"{self._directory}/nodemend"
        wanted = {
            f"{stem}_{hex_digits(each.fingerprint)[:_DIGITS]}{self._suffix}": each
            for each in certificates
        }
        for path, its_name, _digits in self._listed():
            if name and its_name == name and path not in wanted:
                self._files.delete(path)
        for path, certificate in wanted.items():
            self._files.write(path, certificate.pem)
        return list(wanted)

    def remove(self, wanted: TrustedCa) -> None:
        """All that have the name, and the given certificates under whichever name."""
        given = {hex_digits(each)[:_DIGITS] for each in wanted.fingerprints}
        for path, name, digits in self._listed():
            if digits in given or (name and name == wanted.name):
                self._files.delete(path)

    def _listed(self) -> list[tuple[str, str | None, str]]:
        matches = filter(None, map(self._pattern.fullmatch, self._files.names(self._directory)))
        return [(f"{self._directory}/{match[0]}", match[1], match[2]) for match in matches]

    def _read(self, path: str) -> list[Certificate]:
        try:
            return describe(self._files.content(path) or b"")
        except BadInput:
            return []  # a damaged one is still there to be replaced or removed
