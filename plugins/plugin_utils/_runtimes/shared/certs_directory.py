"""Docker's certs.d layout, which CRI-O and containerd also read.

In a registry's directory, `*.crt` are CAs, and each `*.cert` is a client certificate whose key is
the `*.key` of the same name.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ....module_utils._probe.x509 import pem_certificates
from ..._core import names
from ..._core.registry import Access, ClientPair
from ..._planning.draft import Draft

DOCKER_CERTS = "/etc/docker/certs.d"
DEFAULT_DIRECTORY = "_default"  # stands for every registry that has no directory of its own


_PEM_CERTIFICATE = re.compile(r"^-----BEGIN CERTIFICATE-----[ \t]*$", re.MULTILINE)


class DirectoryPems(NamedTuple):
    ca: str = ""
    client: str = ""  # the first client certificate, followed by its key


def registry_directories(files: Draft, root: str) -> Iterator[tuple[str, str]]:
    """Yield each registry whose directory below `root` holds something, with that directory."""
    for entry in files.names(root):
        directory = f"{root}/{entry}"
        if files.is_directory(directory) and files.names(directory):
            yield registry_of(entry), directory


def registry_of(directory_name: str) -> str:
    if directory_name == DEFAULT_DIRECTORY:
        return names.EVERY_OTHER
    # containerd also takes `host_5000_` for `host:5000`.
    return names.canonical(re.sub(r"_(\d+)_$", r":\1", directory_name))


def ca_files(files: Draft, directory: str) -> list[str]:
    return [name for name in files.names(directory) if name.endswith(".crt")]


def client_files(files: Draft, directory: str) -> list[list[str]]:
    """Return the name of each client certificate with that of its key, which may be missing."""
    pairs = []
    for name in files.names(directory):
        if name.endswith(".cert"):
            pairs.append([name, name.removesuffix(".cert") + ".key"])
    return pairs


def pem_text(files: Draft, paths: list[str]) -> str:
    """Return these files as one text, in the form that is compared and sent with probes."""
    joined = ""
    for path in paths:
        content = b"" if files.is_directory(path) else files.content(path) or b""
        # A draft's own text keeps bytes that are not UTF-8 as lone surrogates, for writing them
        # back. This text travels to the node, so it must be valid Unicode.
        text = content.decode(errors="replace").replace("\r\n", "\n").strip()
        if text:
            joined += f"{text}\n"
    return joined


def unusable_cas(files: Draft, paths: list[str]) -> list[str]:
    """Return those that are missing, or in which Go would find no certificate."""
    return [path for path in paths if not _PEM_CERTIFICATE.search(pem_text(files, [path]))]


def unusable_client_files(files: Draft, paths: list[str]) -> list[str]:
    """Return a client certificate's files, unless they hold both it and a key."""
    text = pem_text(files, paths)
    if _PEM_CERTIFICATE.search(text) and "PRIVATE KEY-----" in text:
        return []
    return [path for path in paths if not pem_text(files, [path])] or paths


def unpaired_files(files: Draft, directory: str) -> list[str]:
    """Return the missing half of each client certificate, without which Docker pulls nothing."""
    present = set(files.names(directory))
    wanted = [key for _certificate, key in client_files(files, directory)]
    for key in _keys_without_certificate(files, directory):
        wanted.append(key.removesuffix(".key") + ".cert")
    return [f"{directory}/{name}" for name in wanted if name not in present]


def trusts(current: str, wanted: str, *, among_others: bool = False) -> bool:
    """Tell whether `current` holds the wanted CAs and, unless `among_others`, no more."""
    current_cas = set(pem_certificates(current))
    wanted_cas = set(pem_certificates(wanted))
    if among_others:
        return current_cas >= wanted_cas
    # An old CA that is left beside the new one would stay trusted after a rotation.
    return current_cas == wanted_cas


def read(files: Draft, directory: str) -> DirectoryPems:
    pairs = client_files(files, directory)
    first_pair = pairs[0] if pairs else []
    ca_paths = [f"{directory}/{name}" for name in ca_files(files, directory)]
    ca_paths = [path for path in ca_paths if not unusable_cas(files, [path])]
    client_paths = [f"{directory}/{name}" for name in first_pair]
    return DirectoryPems(pem_text(files, ca_paths), pem_text(files, client_paths))


def edit(files: Draft, directory: str, access: Access) -> None:
    """Put a CA or client certificate in the place of those that are there, as a rotation must."""
    current = read(files, directory)
    old_cas = ca_files(files, directory)
    old_client_files = []
    for pair in client_files(files, directory):
        old_client_files += pair

    obsolete = []
    if access.ca and not trusts(current.ca, access.ca):
        obsolete += _write_ca(files, directory, access.ca, old_cas)
    if access.client and not access.client.is_in(current.client):
        obsolete += _write_client(files, directory, access.client, old_client_files)
    if "ca" in access.remove:
        obsolete += old_cas
    if access.client or "client_cert" in access.remove:
        obsolete += _keys_without_certificate(files, directory)  # one would fail every pull
        if not access.client:
            obsolete += old_client_files

    for name in obsolete:
        files.delete(f"{directory}/{name}")
    if obsolete and not files.names(directory):
        files.delete_directory(directory)


def _write_ca(files: Draft, directory: str, ca: str, old_names: list[str]) -> list[str]:
    """Write the CA, and return the old files that it did not overwrite."""
    name = old_names[0] if len(old_names) == 1 else "ca.crt"
    files.write(f"{directory}/{name}", ca)
    return [old_name for old_name in old_names if old_name != name]


def _write_client(
    files: Draft, directory: str, client: ClientPair, old_names: list[str]
) -> list[str]:
    """Write the certificate and its key, and return the old files that they did not overwrite."""
    certificate_name, key_name = old_names[:2] or ("client.cert", "client.key")
    files.write(f"{directory}/{certificate_name}", client.certificate)
    files.write(f"{directory}/{key_name}", client.key, secret=True)
    return old_names[2:]


def _keys_without_certificate(files: Draft, directory: str) -> list[str]:
    paired_keys = {key for _certificate, key in client_files(files, directory)}
    keys = [name for name in files.names(directory) if name.endswith(".key")]
    return [key for key in keys if key not in paired_keys]
