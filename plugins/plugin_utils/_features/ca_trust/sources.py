"""What a refresh would put in the host's bundle, on each kind of layout."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping, Sequence

from ....module_utils._trust import P11_KIT_ANCHORS
from ..._planning.plan import Plan

LOCAL = "/usr/local/share/ca-certificates"
SHIPPED = "/usr/share/ca-certificates"
SELECTION = "/etc/ca-certificates.conf"
FLATCAR_FILES = "/etc/ssl/certs/*.pem"
P11_KIT_DIRECTORIES = (
    "/etc/pki/ca-trust/source",
    "/etc/pki/trust",
    "/etc/ca-certificates/trust-source",
)
PATHS = (LOCAL, SHIPPED, FLATCAR_FILES, *P11_KIT_DIRECTORIES)

Contents = Mapping[str, Sequence[str]]  # the hexadecimal SHA-256 of each certificate, by file
Sources = dict[str, list[str]]  # the files that hold each certificate


def of_debian(plan: Plan, contents: Contents) -> Sources:
    local = [path for path in contents if path.startswith(f"{LOCAL}/") and path.endswith(".crt")]
    return _holding(contents, [*_selected(plan), *local])


def of_alpine(plan: Plan, contents: Contents) -> Sources:
    """It takes local files of any name, but none in a subdirectory."""
    local = [
        path
        for path in contents
        if posixpath.dirname(path) == LOCAL and not path.startswith(f"{LOCAL}/.")
    ]
    return _holding(contents, [*_selected(plan), *local])


def of_flatcar(plan: Plan, contents: Contents) -> Sources:
    directory = posixpath.dirname(FLATCAR_FILES)
    return _holding(
        contents,
        [path for path in contents if path.startswith(directory) and path.endswith(".pem")],
    )


def of_p11_kit(plan: Plan, contents: Contents) -> Sources | None:
    """p11-kit was asked, since its sources have many formats and can distrust. None if it gave no answer."""
    if P11_KIT_ANCHORS not in contents:
        return None
    local = _holding(contents, [path for path in contents if path.startswith(P11_KIT_DIRECTORIES)])
    return {
        digest: local.get(digest, [f"SHA-256 {digest}"]) for digest in contents[P11_KIT_ANCHORS]
    }


def _selected(plan: Plan) -> list[str]:
    return [
        f"{SHIPPED}/{line}" for line in (plan.before.lenient_text(SELECTION) or "").splitlines()
    ]


def _holding(contents: Contents, paths: Sequence[str]) -> Sources:
    sources: Sources = {}
    for path in paths:
        for digest in contents.get(path, ()):
            sources.setdefault(digest, []).append(path)
    return sources
