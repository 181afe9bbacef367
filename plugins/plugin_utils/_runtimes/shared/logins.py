"""Docker-style credential files, as the kubelet, cri-dockerd and CRI-O read them."""

from __future__ import annotations

import base64
import binascii
import functools
from collections.abc import Sequence
from typing import Any

from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.registry import Login
from ..._formats import json_file
from ..._formats.text import FormatError
from ..._planning.draft import Draft

_DOCKER_HUB_KEY = "https://index.docker.io/v1/"
_LEGACY_NAME = ".dockercfg"

_Index = dict[str, dict[str, Login | None]]  # by registry, then by the key as the file spells it


def encode(login: Login) -> str:
    return base64.b64encode(f"{login.username}:{login.password}".encode()).decode()


def decode(encoded: Any) -> Login | None:
    try:
        username, colon, password = base64.b64decode(str(encoded) + "==").decode().partition(":")
    except (binascii.Error, ValueError):
        return None
    return Login(username, password) if colon else None


def completed(login: Login, stored: Login | None, host: str) -> Login:
    """A password that comes alone belongs to the user that the node has."""
    if not login.username and not stored:
        message = f"A password is given for {host}, but the node has no login for it to go with."
        raise Refusal(Code.BAD_INPUT, message, "Give the `username` too.")
    return Login(login.username or (stored.username if stored else ""), login.password)


def search_order(root: str | None, cwd: str = "/", home: str | None = None) -> list[str]:
    """Where Kubernetes code looks. `root` is a kubelet's root directory; cri-dockerd has none."""
    cwd, home = cwd.rstrip("/"), (home or cwd).rstrip("/")
    starts = [root] if root else []
    current = [
        f"{directory}/config.json" for directory in (*starts, cwd, f"{home}/.docker", "/.docker")
    ]
    legacy = [f"{directory}/{_LEGACY_NAME}" for directory in (*starts, cwd, home, "")]
    return list(dict.fromkeys(current + legacy))


class LoginFiles:
    """Only the first file that parses is read, so a new file must never be put ahead of one that works."""

    def __init__(self, paths: Sequence[str], new: str | None = None) -> None:
        self._paths = paths
        self._new = new or paths[0]

    def in_force(self, files: Draft) -> str | None:
        return next(iter(self._readable(files)), None)

    def get(self, files: Draft, name: str) -> Login | None:
        path = self.in_force(files)
        found = _stored(files, path, name) if path else {}
        return next((login for key, login in found.items() if login and _is_whole(key)), None)

    def store(self, files: Draft, name: str, login: Login) -> None:
        login = completed(login, self.get(files, name), name)
        self.rotate(files, name, login)
        if self.get(files, name) == login:
            return
        path = self.in_force(files) or self._new
        data = files.load(path, json_file)
        if not _is_valid(_entries(path, data)):
            message = f"{path} has an entry that cannot be decoded, so none of its logins is used."
            raise Refusal(
                Code.BAD_FILE,
                message,
                "The file was left alone. Correct or remove that entry, then run again.",
            )
        _entries(path, data)[_DOCKER_HUB_KEY if name == names.DOCKER_HUB else name] = {
            "auth": encode(login)
        }
        files.save(path, json_file, data, secret=True)

    def rotate(
        self, files: Draft, name: str, login: Login, *, same_user_only: bool = False
    ) -> None:
        """Update the entries that exist. One for a single project, or in a hidden file, keeps any other user."""
        if current := self.get(files, name):
            login = completed(login, current, name)
        for path in self._readable(files) if login.username else ():
            may_change_user = path == self.in_force(files) and not same_user_only
            for key, stored in _stored(files, path, name).items():
                if not stored or stored == login:
                    continue
                if stored.username == login.username or (may_change_user and _is_whole(key)):
                    data = files.load(path, json_file)
                    _renew(_entries(path, data)[key], login)
                    files.save(path, json_file, data, secret=True)

    def remove(self, files: Draft, name: str) -> None:
        for path in self._readable(files):
            if doomed := _stored(files, path, name):
                data = files.load(path, json_file)
                for key in doomed:
                    del _entries(path, data)[key]
                files.save(path, json_file, data)

    def registries(self, files: Draft) -> set[str]:
        path = self.in_force(files)
        found = _index(files, path) if path else None
        return {name for name in found or () if "*" not in name}

    def _readable(self, files: Draft) -> list[str]:
        return [path for path in self._paths if _index(files, path) is not None]


def _stored(files: Draft, path: str, name: str) -> dict[str, Login | None]:
    return (_index(files, path) or {}).get(names.canonical(name), {})


def _index(files: Draft, path: str) -> _Index | None:
    """None for a file that is missing, or that its reader would skip."""

    def read() -> _Index | None:
        try:
            return _parsed(files.text(path) or "", path)
        except (Refusal, FormatError):
            return None

    return files.remember(("logins", path), read)


@functools.lru_cache(maxsize=16)
def _parsed(text: str, path: str) -> _Index | None:
    entries = _entries(path, json_file.load(text))
    if not text.strip() or not _is_valid(entries):
        return None
    index: _Index = {}
    for key, entry in entries.items():
        index.setdefault(names.canonical(names.host_of(key)), {})[key] = _login(entry)
    return index


def _renew(entry: dict[str, Any], login: Login) -> None:
    if "password" in entry:
        entry.update(username=login.username, password=login.password)
    if "auth" in entry:
        entry["auth"] = encode(login)
    entry.pop("identitytoken", None)  # it would be used in place of the password


def _entries(path: str, data: dict[str, Any]) -> dict[str, Any]:
    if path.endswith(_LEGACY_NAME):
        return data
    if not isinstance(data.get("auths"), dict):
        data["auths"] = {}
    entries: dict[str, Any] = data["auths"]
    return entries


def _is_valid(entries: dict[str, Any]) -> bool:
    return all(
        isinstance(entry, dict) and (not entry.get("auth") or _login(entry))
        for entry in entries.values()
    )


def _login(entry: dict[str, Any]) -> Login | None:
    if entry.get("auth"):
        return decode(entry["auth"])
    return (
        Login(str(entry.get("username", "")), str(entry["password"]))
        if entry.get("password")
        else None
    )


def _is_whole(key: str) -> bool:
    return key.split("://", 1)[-1].partition("/")[2].strip("/") in ("", "v1", "v2")
