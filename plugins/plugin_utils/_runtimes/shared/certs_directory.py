"""Docker's certs.d layout, which CRI-O and containerd also read: `*.crt` are CAs; `*.cert` and `*.key` pair up."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ....module_utils._probe.x509 import pem_certificates
from ..._core import names
from ..._core.registry import Access
from ..._planning.draft import Draft

DOCKER_CERTS = "/etc/docker/certs.d"
DEFAULT_DIRECTORY = "_default"  # stands for every registry that has no directory of its own


def ca_files(files: Draft, directory: str) -> list[str]:
    return [name for name in files.names(directory) if name.endswith(".crt")]


def client_files(files: Draft, directory: str) -> list[list[str]]:
    listed = files.names(directory)
    return [
        [name, name.removesuffix(".cert") + ".key"] for name in listed if name.endswith(".cert")
    ]


def pem_text(files: Draft, paths: list[str]) -> str:
    texts = (
        (files.content(path) or b"").decode(errors="replace").replace("\r\n", "\n").strip()
        for path in paths
    )
    return "".join(f"{text}\n" for text in texts if text)


def trusts(current: str, wanted: str, *, among_others: bool = False) -> bool:
    """Whether these are the wanted CAs. An old one that is left beside them would stay trusted after a rotation."""
    have, want = set(pem_certificates(current)), set(pem_certificates(wanted))
    return have >= want if among_others else have == want


def read(files: Draft, directory: str) -> tuple[str, str]:
    """The CAs, and the first client certificate with its key."""
    client = next(iter(client_files(files, directory)), [])
    return (
        pem_text(files, [f"{directory}/{name}" for name in ca_files(files, directory)]),
        pem_text(files, [f"{directory}/{name}" for name in client]),
    )


def edit(files: Draft, directory: str, access: Access) -> None:
    """A CA or client certificate takes the place of those that are there, as rotation must."""
    ca, client = read(files, directory)
    old_cas = ca_files(files, directory)
    old_clients = [name for pair in client_files(files, directory) for name in pair]
    doomed = []
    if access.ca and not trusts(ca, access.ca):
        name = old_cas[0] if len(old_cas) == 1 else "ca.crt"
        files.write(f"{directory}/{name}", access.ca)
        doomed += [old for old in old_cas if old != name]
    if access.client and access.client.pem != client:
        certificate, key = old_clients[:2] or ("client.cert", "client.key")
        files.write(f"{directory}/{certificate}", access.client.certificate)
        files.write(f"{directory}/{key}", access.client.key, secret=True)
        doomed += old_clients[2:]
    if "ca" in access.remove:
        doomed += old_cas
    if "client_cert" in access.remove or access.client:
        # A key without its certificate fails every pull.
        paired = [key for _certificate, key in client_files(files, directory)]
        doomed += [
            name for name in files.names(directory) if name.endswith(".key") and name not in paired
        ]
        doomed += [] if access.client else old_clients
    for name in doomed:
        files.delete(f"{directory}/{name}")
    if doomed and not files.names(directory):
        files.delete_directory(directory)


def registry_directories(files: Draft, root: str) -> Iterator[tuple[str, str]]:
    """Each registry with a directory below `root` that holds something, and that directory."""
    for entry in files.names(root):
        if files.is_directory(directory := f"{root}/{entry}") and files.names(directory):
            name = (
                names.EVERY_OTHER
                if entry == DEFAULT_DIRECTORY
                else re.sub(r"_(\d+)_$", r":\1", entry)
            )
            yield names.canonical(name), directory
