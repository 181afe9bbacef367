"""What a refresh would put in the host's bundle, on each kind of layout."""

from __future__ import annotations

import posixpath
from collections.abc import Sequence

from ....module_utils._protocol.questions import CertificatesAnswer
from ....module_utils._trust_store.contents import P11_KIT_ANCHORS
from ..._planning.plan import Plan

LOCAL = "/usr/local/share/ca-certificates"
SELECTION = "/etc/ca-certificates.conf"  # says which of the shipped files are trusted
FLATCAR_DIRECTORY = "/etc/ssl/certs"
_SHIPPED = "/usr/share/ca-certificates"
_P11_KIT_DIRECTORIES = (
    "/etc/pki/ca-trust/source",
    "/etc/pki/trust",
    "/etc/ca-certificates/trust-source",
)
PATHS = (LOCAL, _SHIPPED, f"{FLATCAR_DIRECTORY}/*.pem", *_P11_KIT_DIRECTORIES)

Sources = dict[str, list[str]]  # by the SHA-256 of a certificate, the files that hold it


def of_debian(plan: Plan, contents: CertificatesAnswer) -> Sources:
    paths = _selected_files(plan)
    for path in contents:
        if path.startswith(f"{LOCAL}/") and path.endswith(".crt"):
            paths.append(path)
    return _sources_in(paths, contents)


def of_alpine(plan: Plan, contents: CertificatesAnswer) -> Sources:
    paths = _selected_files(plan)
    # It takes local files with any suffix, but none in a subdirectory.
    for path in contents:
        directory, name = posixpath.split(path)
        if directory == LOCAL and not name.startswith("."):
            paths.append(path)
    return _sources_in(paths, contents)


def of_flatcar(plan: Plan, contents: CertificatesAnswer) -> Sources:
    paths = []
    for path in contents:
        if path.startswith(FLATCAR_DIRECTORY) and path.endswith(".pem"):
            paths.append(path)
    return _sources_in(paths, contents)


def of_p11_kit(plan: Plan, contents: CertificatesAnswer) -> Sources | None:
    """Return what p11-kit says that it would extract, or None if it gave no answer."""
    # It is asked, since its sources have many formats and can also distrust a certificate.
    if P11_KIT_ANCHORS not in contents:
        return None
    local_paths = [path for path in contents if path.startswith(_P11_KIT_DIRECTORIES)]
    local_sources = _sources_in(local_paths, contents)
    sources = {}
    for digest in contents[P11_KIT_ANCHORS]:
        sources[digest] = local_sources.get(digest, [f"SHA-256 {digest}"])
    return sources


def _selected_files(plan: Plan) -> list[str]:
    # A comment or a deselected file gives a path that holds no certificate.
    selection = plan.before.lenient_text(SELECTION) or ""
    return [f"{_SHIPPED}/{line}" for line in selection.splitlines()]


def _sources_in(paths: Sequence[str], contents: CertificatesAnswer) -> Sources:
    sources: Sources = {}
    for path in paths:
        for digest in contents.get(path, ()):
            sources.setdefault(digest, []).append(path)
    return sources
