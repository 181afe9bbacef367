"""Where CRI-O finds a host's certificates and login. It reads both at each pull."""

from __future__ import annotations

from ..._core import names
from ..._core.registry import Access, Login
from ..._core.versions import Version
from ..._planning.draft import Draft
from ..shared import certs_directory, logins
from ..shared.logins import LoginFiles
from .config import GLOBAL_AUTH_FILE, PAUSE_AUTH_FILE, Config

_UNTIL_REBOOT = "/run/containers/0/auth.json"  # where root's `podman login` writes
_SYSTEM_CERTS = "/etc/containers/certs.d"


class Certificates:
    """Only the first directory that exists for a host is read, so a new one must never be put ahead of another."""

    def __init__(self, files: Draft, config: Config) -> None:
        self._files = files
        self._roots = (
            f"{config.home}/.config/containers/certs.d",
            _SYSTEM_CERTS,
            "/etc/docker/certs.d",
        )

    def hosts(self) -> set[str]:
        return {
            host
            for root in self._roots
            for host in self._files.names(root)
            if self.directories(host)
        }

    def directories(self, host: str) -> list[str]:
        return [path for root in self._roots if self._files.is_directory(path := f"{root}/{host}")]

    def read(self, host: str) -> tuple[str, str]:
        found = self.directories(names.canonical(host))
        return certs_directory.read(self._files, found[0]) if found else ("", "")

    def edit(self, host: str, access: Access) -> None:
        host = names.canonical(host)
        first, *hidden = self.directories(host) or [f"{_SYSTEM_CERTS}/{host}"]
        certs_directory.edit(self._files, first, access)
        for directory in hidden:
            # It comes into force if the first one goes.
            certs_directory.edit(self._files, directory, Access(remove=access.remove))

    def remove(self, name: str) -> None:
        for directory in self.directories(name):
            self._files.delete_directory(directory)


class Logins:
    """Without `global_auth_file`, root's own files are searched in turn for each host.

    Setting that key would end the search and take a restart, so a new login goes into one of those files instead.
    """

    def __init__(self, files: Draft, config: Config, version: Version) -> None:
        self._files = files
        home, named, for_pause = (
            config.home,
            config.get(GLOBAL_AUTH_FILE),
            config.get(PAUSE_AUTH_FILE),
        )
        own = [f"{home}/.config/containers/auth.json"] if version >= (1, 21) else []
        self.paths = (
            [str(named)]
            if named
            else [_UNTIL_REBOOT, *own, f"{home}/.docker/config.json", f"{home}/.dockercfg"]
        )
        self._searched = [LoginFiles([path]) for path in self.paths]
        self._lasting = [
            LoginFiles([path]) for path in self.paths if named or path != _UNTIL_REBOOT
        ]
        self._for_pause = [LoginFiles([str(for_pause)])] if for_pause else []

    def hosts(self) -> set[str]:
        return {host for each in self._searched for host in each.registries(self._files)}

    def get(self, host: str, *, for_pause: bool = False) -> Login | None:
        return self._first(
            self._for_pause if for_pause and self._for_pause else self._searched, host
        )

    def _first(self, places: list[LoginFiles], host: str) -> Login | None:
        return next(filter(None, (each.get(self._files, host) for each in places)), None)

    def store(self, host: str, login: Login) -> None:
        host = names.canonical(host)
        login = logins.completed(login, self._first(self._searched + self._for_pause, host), host)
        in_force = next((each for each in self._searched if each.get(self._files, host)), None)
        for each in self._searched + self._for_pause:
            each.rotate(self._files, host, login, same_user_only=each is not in_force)
        if not self._first(self._lasting, host):
            self._lasting[0].store(self._files, host, login)

    def store_for_pause(self, host: str, login: Login) -> None:
        for each in self._for_pause:
            each.store(self._files, host, logins.completed(login, self.get(host), host))

    def remove(self, host: str) -> None:
        for each in self._searched + self._for_pause:
            each.remove(self._files, host)
