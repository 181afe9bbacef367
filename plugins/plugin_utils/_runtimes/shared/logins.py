"""Docker-style credential files, as the kubelet, cri-dockerd and CRI-O read them."""

from __future__ import annotations

import base64
import functools
from collections.abc import Sequence

from ....module_utils._files import Json
from ..._core import names
from ..._core.catalogue import Code
from ..._core.findings import Refusal
from ..._core.registry import Login
from ..._formats import json_file
from ..._formats.text import FormatError
from ..._planning.draft import Draft

_DOCKER_HUB_KEY = "https://index.docker.io/v1/"
_LEGACY_NAME = ".dockercfg"

_LoginsByKey = dict[str, Login | None]  # by the key as the file spells it
_LoginsByRegistry = dict[str, _LoginsByKey]


def encode(login: Login) -> str:
    return base64.b64encode(f"{login.username}:{login.password}".encode()).decode()


def decode(encoded: object) -> Login | None:
    """Return the login in an `auth` value, which may lack its padding."""
    try:
        text = base64.b64decode(f"{encoded}==").decode()
    except ValueError:
        return None
    username, colon, password = text.partition(":")
    return Login(username, password) if colon else None


def completed(login: Login, stored: Login | None, host: str) -> Login:
    """Return the login with a user name. A password that comes alone is the stored user's."""
    if login.username:
        return login
    if stored is None:
        message = f"A password is given for {host}, but the node has no login for it to go with."
        raise Refusal(Code.BAD_INPUT, message, "Give the `username` too.")
    return Login(stored.username, login.password)


def search_order(root: str | None, cwd: str = "/", home: str | None = None) -> list[str]:
    """Return the files in which Kubernetes's code looks for logins.

    `root` is a kubelet's root directory; cri-dockerd has none.
    """
    home = (home or cwd).rstrip("/")
    first_directories = [cwd.rstrip("/")]
    if root:
        first_directories.insert(0, root)

    paths = []
    for directory in (*first_directories, f"{home}/.docker", "/.docker"):
        paths.append(f"{directory}/config.json")
    for directory in (*first_directories, home, ""):
        paths.append(f"{directory}/{_LEGACY_NAME}")
    return list(dict.fromkeys(paths))


class LoginFiles:
    """The files that one program searches, of which it reads only the first that parses.

    So a new file must never be put ahead of one that works.
    """

    def __init__(self, paths: Sequence[str], new_file: str | None = None) -> None:
        self._paths = paths
        self._new_file = new_file or paths[0]

    def in_force(self, files: Draft) -> str | None:
        """Return the path of the file that is read."""
        readable = self._readable(files)
        return readable[0] if readable else None

    def registries(self, files: Draft) -> set[str]:
        path = self.in_force(files)
        if path is None:
            return set()
        logins = _read(files, path) or {}
        return {name for name in logins if "*" not in name}

    def get(self, files: Draft, name: str) -> Login | None:
        """Return the login for a whole registry."""
        path = self.in_force(files)
        if path is None:
            return None
        for key, login in _stored_for(files, path, name).items():
            if login and _is_for_whole_registry(key):
                return login
        return None

    def partial_entries(self, files: Draft) -> dict[str, Login]:
        """Return the logins whose keys have a wildcard or a path, the most specific first."""
        path = self.in_force(files)
        if path is None:
            return {}
        entries = {}
        for logins in (_read(files, path) or {}).values():
            for key, login in logins.items():
                if login and ("*" in key or not _is_for_whole_registry(key)):
                    entries[key] = login
        return dict(sorted(entries.items(), reverse=True))

    def store(self, files: Draft, name: str, login: Login) -> None:
        login = completed(login, self.get(files, name), name)
        self.rotate(files, name, login)
        if self.get(files, name) == login:
            return

        path = self.in_force(files) or self._new_file
        document = files.load(path, json_file)
        entries = _entries(path, document)
        if not _are_valid(entries):
            message = f"{path} has an entry that cannot be decoded, so none of its logins is used."
            fix = "The file was left alone. Correct or remove that entry, then run again."
            raise Refusal(Code.BAD_FILE, message, fix)
        key = _DOCKER_HUB_KEY if name == names.DOCKER_HUB else name
        entries[key] = {"auth": encode(login)}
        files.save(path, json_file, document, secret=True)

    def rotate(
        self, files: Draft, name: str, login: Login, *, same_user_only: bool = False
    ) -> None:
        """Update the entries that exist, and add none.

        An entry of another user stays if it is for a single project, or in a file that is not read.
        """
        current = self.get(files, name)
        if current:
            login = completed(login, current, name)
        if not login.username:
            return

        for path in self._readable(files):
            may_change_user = path == self.in_force(files) and not same_user_only
            for key, stored in _stored_for(files, path, name).items():
                if stored is None or stored == login:
                    continue
                is_same_user = stored.username == login.username
                if is_same_user or (may_change_user and _is_for_whole_registry(key)):
                    _replace_login(files, path, key, login)

    def remove(self, files: Draft, name: str) -> None:
        for path in self._readable(files):
            stored = _stored_for(files, path, name)
            if not stored:
                continue
            document = files.load(path, json_file)
            entries = _entries(path, document)
            for key in stored:
                del entries[key]
            files.save(path, json_file, document)

    def _readable(self, files: Draft) -> list[str]:
        return [path for path in self._paths if _read(files, path) is not None]


def _stored_for(files: Draft, path: str, name: str) -> _LoginsByKey:
    logins = _read(files, path) or {}
    return logins.get(names.canonical(name), {})


def _read(files: Draft, path: str) -> _LoginsByRegistry | None:
    """Return a file's logins, or None if it is missing or its reader would skip it."""

    def read() -> _LoginsByRegistry | None:
        try:
            return _parse(files.text(path) or "", path)
        except (Refusal, FormatError):
            return None

    return files.remember(("logins", path), read)


@functools.lru_cache(maxsize=16)
def _parse(text: str, path: str) -> _LoginsByRegistry | None:
    entries = _entries(path, json_file.load(text))
    if not text.strip() or not _are_valid(entries):
        return None
    logins: _LoginsByRegistry = {}
    for key, entry in entries.items():
        registry = names.canonical(names.host_of(key))
        logins.setdefault(registry, {})[key] = _login_in(entry)
    return logins


def _replace_login(files: Draft, path: str, key: str, login: Login) -> None:
    document = files.load(path, json_file)
    entry = _entries(path, document)[key]
    if "password" in entry:
        entry.update(username=login.username, password=login.password)
    if "auth" in entry:
        entry["auth"] = encode(login)
    entry.pop("identitytoken", None)  # it would be used in place of the password
    files.save(path, json_file, document, secret=True)


def _entries(path: str, document: Json) -> Json:
    """Return the part of a document that holds the entries, after adding it if need be."""
    if path.endswith(_LEGACY_NAME):
        return document
    if not isinstance(document.get("auths"), dict):
        document["auths"] = {}
    entries: Json = document["auths"]
    return entries


def _are_valid(entries: Json) -> bool:
    for entry in entries.values():
        if not isinstance(entry, dict):
            return False
        if entry.get("auth") and decode(entry["auth"]) is None:
            return False
    return True


def _login_in(entry: Json) -> Login | None:
    if entry.get("auth"):
        return decode(entry["auth"])
    if entry.get("password"):
        return Login(str(entry.get("username", "")), str(entry["password"]))
    return None


def _is_for_whole_registry(key: str) -> bool:
    without_scheme = key.split("://", 1)[-1]
    _host, _slash, path = without_scheme.partition("/")
    return path.strip("/") in ("", "v1", "v2")
