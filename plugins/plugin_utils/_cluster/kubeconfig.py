"""Which cluster the operator means, and the credentials for it. No default file is ever read."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from ansible.module_utils.parsing.convert_bool import boolean

from ...module_utils import _limits as limits
from ...module_utils._files import Json
from .._core.fields import FileReader, suggestion
from .._core.findings import BadInput, require_within
from .._core.yaml_text import read_yaml

FileFinder = Callable[[str], Path | None]

_FILE_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_LONGEST_PATH = 255
_AS_KUBECTL = "Give a file with which `kubectl --kubeconfig FILE get nodes` works."


@dataclass(frozen=True)
class Source:
    """What the operator gave. Without a path, the environment names the cluster."""

    path: str | None
    context: str | None


@dataclass(frozen=True)
class Credentials:
    """A kubeconfig's entries for one cluster and one user, with absolute paths."""

    context: str | None
    cluster: Json
    user: Json = field(repr=False)

    @property
    def server(self) -> str:
        """Return the server's address, without any login in it."""
        parts = urlsplit(self.cluster["server"])
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    def as_kubeconfig(self) -> Json:
        return {
            "current-context": "chosen",
            "contexts": [{"name": "chosen", "context": {"cluster": "chosen", "user": "chosen"}}],
            "clusters": [{"name": "chosen", "cluster": self.cluster}],
            "users": [{"name": "chosen", "user": self.user}] if self.user else [],
        }


def load(
    source: Source, environment: Mapping[str, str], find_file: FileFinder, read_file: FileReader
) -> Credentials:
    if source.path:
        paths = [_existing(source.path, find_file)]
    elif environment.get("K8S_AUTH_HOST"):
        return _from_variables(environment)
    else:
        paths = _listed_in(environment)
    context = source.context or (None if source.path else environment.get("K8S_AUTH_CONTEXT"))
    return _chosen([(path, _read(path, read_file)) for path in paths], context)


def _existing(name: str, find_file: FileFinder) -> Path:
    is_path = name.isprintable() and len(name) <= _LONGEST_PATH
    path = find_file(name) if is_path else None
    if path is None:
        quoted = f" ({name})" if is_path and " " not in name else ""  # else it may be the content
        message = f"The kubeconfig is not a file on the controller{quoted}."
        raise BadInput(message, "Give a path from the current folder, or a full one.")
    return path.absolute()


def _listed_in(environment: Mapping[str, str]) -> list[Path]:
    listed = environment.get("K8S_AUTH_KUBECONFIG") or environment.get("KUBECONFIG", "")
    paths = [Path(os.path.expanduser(name)).absolute() for name in listed.split(os.pathsep)]
    existing = [path for path in paths if os.path.isfile(path)]
    if not existing:
        message = (
            "nodemend_cluster is true, but K8S_AUTH_HOST is not set, and KUBECONFIG names no file."
        )
        fix = "Set KUBECONFIG, or give `-e nodemend_kubeconfig=FILE`."
        raise BadInput(message, fix)
    return existing


def _from_variables(environment: Mapping[str, str]) -> Credentials:
    """Read what AWX's Kubernetes credential sets."""
    host = environment["K8S_AUTH_HOST"].strip()
    try:
        verifies = boolean(environment.get("K8S_AUTH_VERIFY_SSL") or "true")
    except TypeError:
        message = "K8S_AUTH_VERIFY_SSL is neither true nor false."
        raise BadInput(message, "Write true or false.") from None
    cluster = {
        "server": host if "://" in host else f"https://{host}",
        "certificate-authority": environment.get("K8S_AUTH_SSL_CA_CERT"),
        "insecure-skip-tls-verify": not verifies,
    }
    user = {
        "token": environment.get("K8S_AUTH_API_KEY", "").strip(),
        "client-certificate": environment.get("K8S_AUTH_CERT_FILE"),
        "client-key": environment.get("K8S_AUTH_KEY_FILE"),
    }
    return _checked(Credentials(None, _settled(cluster, Path.cwd()), _settled(user, Path.cwd())))


def _read(path: Path, read_file: FileReader) -> Json:
    label = f"The kubeconfig {path}"
    content = read_file(str(path)) or b""
    require_within(limits.TEXT, len(content), label, "Cut it with `kubectl config view --minify`.")
    document = read_yaml(content.decode(json.detect_encoding(content), errors="replace"), label)
    if not isinstance(document, dict | None):
        raise BadInput(f"{path} is not a kubeconfig.", _AS_KUBECTL)
    return document or {}


def _chosen(files: list[tuple[Path, Json]], context: str | None) -> Credentials:
    """The first file that has a name wins, as for kubectl. The client would let the last win."""
    named = ", ".join(str(path) for path, _document in files)
    contexts = _entries(files, "context")
    if not contexts:
        raise BadInput(f"{named} is not a kubeconfig, or has no context.", _AS_KUBECTL)
    current = [document.get("current-context") for _path, document in files]
    name = context or next((str(name) for name in current if name), None)
    if name is None:
        fix = f"Give `-e nodemend_context=NAME`. {suggestion('', contexts)}"
        raise BadInput(f"{named} has no current context.", fix)
    if name not in contexts:
        raise BadInput(f"{named} has no context {name[:100]!r}.", suggestion(name, contexts))

    cluster = _named_by(contexts[name], "cluster", files)
    user = _named_by(contexts[name], "user", files)
    if not cluster.get("server"):
        raise BadInput(f"The context {name!r} of {named} leads to no server.", _AS_KUBECTL)
    if any(key.startswith("as") for key in user):
        message = f"The context {name!r} impersonates a user, which the Python client leaves out."
        raise BadInput(message, "Give a kubeconfig with that user's own credentials.")
    return _checked(Credentials(name, cluster, user))


def _named_by(context: Json, kind: str, files: list[tuple[Path, Json]]) -> Json:
    entries = _entries(files, kind)
    name = str(context.get(kind, ""))
    if name and name not in entries:
        message = f"The kubeconfig's context names the {kind} {name[:100]!r}, which is not in it."
        raise BadInput(message, _AS_KUBECTL)
    return entries.get(name, {})


def _entries(files: list[tuple[Path, Json]], kind: str) -> dict[str, Json]:
    entries: dict[str, Json] = {}
    for path, document in files:
        listed = document.get(f"{kind}s")
        for entry in listed if isinstance(listed, list) else []:
            if isinstance(entry, dict) and isinstance(entry.get(kind), dict):
                entries.setdefault(str(entry.get("name")), _settled(entry[kind], path.parent))
    return entries


def _settled(entry: Json, folder: Path) -> Json:
    """Return the keys that are set, with each path made absolute."""
    settled = {key: value for key, value in entry.items() if value}
    for key in settled.keys() & _FILE_KEYS:
        settled[key] = str(folder / str(settled[key]))
    plugin = settled.get("exec")
    if isinstance(plugin, dict) and os.sep in str(plugin.get("command")):
        settled["exec"] = {**plugin, "command": str(folder / str(plugin["command"]))}
    return settled


def _checked(credentials: Credentials) -> Credentials:
    server = credentials.cluster["server"]
    try:
        is_url = isinstance(server, str) and urlsplit(server).scheme in ("http", "https")
    except ValueError:
        is_url = False
    if not is_url:
        raise BadInput("The cluster's server is not a URL.", "Write it as https://HOST:PORT.")
    for entry in (credentials.cluster, credentials.user):
        for key in entry.keys() & _FILE_KEYS:
            if f"{key}-data" not in entry and not os.access(entry[key], os.R_OK):
                message = f"The cluster's {key} file cannot be read ({entry[key][:_LONGEST_PATH]})."
                raise BadInput(message, "Put it there, or correct its path.")
    return credentials
