"""Our certificate files in one directory, which trust stores call anchors.

Each holds one certificate, and is named nodemend-NAME_DIGITS or nodemend_DIGITS. NAME is what the
operator calls the CA, and DIGITS are the start of the certificate's SHA-256.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ....module_utils._trust_store.anchors import ANCHOR_DIGITS, ANCHOR_PATH
from ..._core.certificates import Certificate, certificates_in, hex_digits
from ..._core.findings import BadInput
from ..._planning.draft import Draft
from .wanted import NAME_PATTERN, TrustedCa

_STEM = rf"nodemend(?:-(?P<name>{NAME_PATTERN}))?_(?P<digits>[0-9a-f]{{{ANCHOR_DIGITS}}})"


class _Anchor(NamedTuple):
    path: str
    name: str | None
    digits: str


class Anchors:
    def __init__(self, files: Draft, directory: str, suffix: str = ".crt") -> None:
        self._files = files
        self._directory = directory
        self._suffix = suffix
        self._file_name = re.compile(_STEM + re.escape(suffix))

    def paths(self) -> list[str]:
        return [anchor.path for anchor in self._anchors()]

    def certificates(self) -> list[Certificate]:
        def read_all() -> list[Certificate]:
            found = (certificate for path in self.paths() for certificate in self._read(path))
            return list(dict.fromkeys(found))

        return self._files.remember(("anchors", self._directory, self._suffix), read_all)

    def digests(self) -> set[str]:
        return digests_of(self.certificates())

    def install(self, name: str | None, certificates: Sequence[Certificate]) -> list[str]:
        """Write a file for each certificate, and return their paths."""
        by_path = {self._path_for(name, certificate): certificate for certificate in certificates}
        # What had the same name goes, which is how a CA is rotated. Without a name, nothing does.
        for anchor in self._anchors(f"nodemend-{name}_") if name else ():
            if anchor.name == name and anchor.path not in by_path:
                self._files.delete(anchor.path)
        for path, certificate in by_path.items():
            self._files.write(path, certificate.pem)
        return list(by_path)

    def remove(self, unwanted: Sequence[TrustedCa]) -> None:
        """Remove all that have these names, and the given certificates under whichever name."""
        given_digits = {_digits(each) for ca in unwanted for each in ca.fingerprints}
        given_names = {ca.name for ca in unwanted if ca.name}
        for anchor in self._anchors():
            if anchor.name in given_names or anchor.digits in given_digits:
                self._files.delete(anchor.path)

    def _path_for(self, name: str | None, certificate: Certificate) -> str:
        prefix = f"nodemend-{name}" if name else "nodemend"
        return f"{self._directory}/{prefix}_{_digits(certificate.fingerprint)}{self._suffix}"

    def _anchors(self, prefix: str = "") -> list[_Anchor]:
        anchors = []
        for file_name in self._files.names(self._directory, prefix):
            match = self._file_name.fullmatch(file_name)
            if match:
                path = f"{self._directory}/{file_name}"
                anchors.append(_Anchor(path, match["name"], match["digits"]))
        return anchors

    def _read(self, path: str) -> list[Certificate]:
        try:
            return certificates_in(self._files.content(path) or b"")
        except BadInput:
            return []  # a damaged one is still there to be replaced or removed


def removes_an_anchor(files: Draft) -> bool:
    removed_paths = [path for path, _old, new in files.changes() if new is None]
    return any(ANCHOR_PATH.search(path) for path in removed_paths)


def digest_of(certificate: Certificate) -> str:
    """Return the hexadecimal SHA-256, by which a node knows a certificate."""
    return hex_digits(certificate.fingerprint)


def digests_of(certificates: Iterable[Certificate]) -> set[str]:
    return {digest_of(certificate) for certificate in certificates}


def _digits(fingerprint: str) -> str:
    return hex_digits(fingerprint)[:ANCHOR_DIGITS]
