"""Where each family of distributions keeps the host's CAs, and which of these a node has."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ....module_utils._protocol.questions import (
    CertificatesAnswer,
    CertificatesQuestion,
    ProgramQuestion,
    Question,
)
from ....module_utils._trust_store.contents import P11_KIT_ALL, P11_KIT_ANCHORS
from ..._planning.plan import Plan
from . import host_sources
from .host_sources import Sources

_UPDATE = "update-ca-certificates"
# After a removal, Debian's script leaves dangling links. Its --fresh would also take links that
# others made.
_DEBIAN_REFRESH = (
    f"{_UPDATE} && find /etc/ssl/certs/ -maxdepth 1 -xtype l -delete"
    " && openssl rehash /etc/ssl/certs"
)


@dataclass(frozen=True)
class Layout:
    """A node has a layout if it has both the `marker` and the `program`."""

    marker: str  # a file or a directory
    program: str
    directory: str  # where anchors go
    suffix: str  # of an anchor's file
    refresh: tuple[str, ...]  # the command that generates the bundles
    find_sources: Callable[[Plan, CertificatesAnswer], Sources | None]
    refresh_label: str = ""  # shown in place of a long command
    bundle: str = "/etc/ssl/certs/ca-certificates.crt"
    other_bundles: tuple[str, ...] = ()  # p11-kit generates these too
    read_bundle: str | None = None  # what programs read, which is meant to be a link to `bundle`
    has_hashed_directory: bool = True  # OpenSSL finds the public roots without the bundle


FLATCAR = Layout(
    marker="/etc/flatcar",
    program=_UPDATE,
    directory=host_sources.FLATCAR_DIRECTORY,
    suffix=".pem",
    refresh=(_UPDATE,),
    find_sources=host_sources.of_flatcar,
)
ALPINE = Layout(
    marker="/etc/alpine-release",
    program=_UPDATE,
    directory=host_sources.LOCAL,
    suffix=".crt",
    refresh=(_UPDATE,),
    find_sources=host_sources.of_alpine,
)
DEBIAN = Layout(
    marker=host_sources.SELECTION,
    program=_UPDATE,
    directory=host_sources.LOCAL,
    suffix=".crt",
    refresh=("sh", "-c", _DEBIAN_REFRESH),
    refresh_label=_UPDATE,
    find_sources=host_sources.of_debian,
)
RHEL = Layout(
    marker="/etc/pki/ca-trust/source/anchors",
    program="update-ca-trust",
    directory="/etc/pki/ca-trust/source/anchors",
    suffix=".crt",
    refresh=("update-ca-trust", "extract"),
    find_sources=host_sources.of_p11_kit,
    bundle="/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    other_bundles=(
        "/etc/pki/ca-trust/extracted/openssl/ca-bundle.trust.crt",
        "/etc/pki/ca-trust/extracted/java/cacerts",
    ),
    read_bundle="/etc/pki/tls/certs/ca-bundle.crt",
    has_hashed_directory=False,
)
SUSE = Layout(
    marker="/etc/pki/trust/anchors",
    program=_UPDATE,
    directory="/etc/pki/trust/anchors",
    suffix=".pem",
    refresh=(_UPDATE,),
    find_sources=host_sources.of_p11_kit,
    bundle="/etc/ssl/ca-bundle.pem",
    other_bundles=("/var/lib/ca-certificates/java-cacerts",),
)
ARCH = Layout(
    marker="/etc/ca-certificates/trust-source",
    program="trust",
    directory="/etc/ca-certificates/trust-source/anchors",
    suffix=".crt",
    refresh=("trust", "extract-compat"),
    find_sources=host_sources.of_p11_kit,
    other_bundles=("/etc/ca-certificates/extracted/ca-bundle.trust.crt",),
)
# The first that fits is taken. Alpine has Debian's marker too.
_LAYOUTS = (FLATCAR, ALPINE, DEBIAN, RHEL, SUSE, ARCH)


def layout_questions() -> list[Question]:
    """Return all that any layout needs to be asked, so that one look is enough."""
    questions: list[Question] = [_contents_question()]
    for program in dict.fromkeys(layout.program for layout in _LAYOUTS):
        questions.append(_program_question(program))
    return questions


def layout_paths() -> list[str]:
    markers = [layout.marker for layout in _LAYOUTS]
    read_bundles = [layout.read_bundle for layout in _LAYOUTS if layout.read_bundle]
    return [*markers, *read_bundles, host_sources.LOCAL]


def find_layout(plan: Plan) -> Layout | None:
    for layout in _LAYOUTS:
        is_marked = plan.before.is_directory(layout.marker) or plan.snapshot.file(layout.marker)
        if is_marked and plan.snapshot.ask(_program_question(layout.program)):
            return layout
    return None


def store_contents(plan: Plan) -> CertificatesAnswer:
    """Return the SHA-256 of the certificates in each bundle, and in each source of one."""
    return plan.snapshot.ask(_contents_question())


def trusted_by_host(plan: Plan) -> set[str]:
    """Return the SHA-256 of each certificate in the generated bundle."""
    layout = find_layout(plan)
    if layout is None:
        return set()
    return set(store_contents(plan).get(layout.bundle, ()))


def _program_question(name: str) -> ProgramQuestion:
    return {"type": "program", "name": name}


def _contents_question() -> CertificatesQuestion:
    bundles: set[str] = set()
    for layout in _LAYOUTS:
        bundles.update((layout.bundle, layout.read_bundle or layout.bundle))
        bundles.update(layout.other_bundles)
    paths = [*sorted(bundles), *host_sources.PATHS, P11_KIT_ANCHORS, P11_KIT_ALL]
    return {"type": "certificates", "paths": paths}
