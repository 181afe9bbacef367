"""Where CRI-O finds a host's certificates and login. It reads both at each pull."""

from __future__ import annotations

from ..._core import names
from ..._core.registry import Access, Login
from ..._core.versions import Version
from ..._planning.draft import Draft
from ..shared import certs_directory, logins
from ..shared.certs_directory import DOCKER_CERTS, DirectoryPems
from ..shared.logins import LoginFiles
from .config import GLOBAL_AUTH_FILE, PAUSE_AUTH_FILE, Config

_SYSTEM_CERTS = "/etc/containers/certs.d"
_LOGINS_UNTIL_REBOOT = "/run/containers/0/auth.json"  # where root's `podman login` writes
_FIRST_WITH_AUTH_JSON_IN_HOME = (1, 21)


class Certificates:
    """Only the first directory that exists for a host is read.

    So a new one must never be put ahead of another.
    """

    def __init__(self, files: Draft, config: Config) -> None:
        self._files = files
        self._roots = (f"{config.home}/.config/containers/certs.d", _SYSTEM_CERTS, DOCKER_CERTS)

    def hosts(self) -> set[str]:
        hosts = set()
        for root in self._roots:
            for name in self._files.names(root):
                if self.directories(name):
                    hosts.add(name)
        return hosts

    def directories(self, host: str) -> list[str]:
        """Return the host's directories that exist, of which the first is read."""
        paths = [f"{root}/{host}" for root in self._roots]
        return [path for path in paths if self._files.is_directory(path)]

    def read(self, host: str) -> DirectoryPems:
        directories = self.directories(names.canonical(host))
        if not directories:
            return DirectoryPems()
        return certs_directory.read(self._files, directories[0])

    def edit(self, host: str, access: Access) -> None:
        host = names.canonical(host)
        in_force, *hidden = self.directories(host) or [f"{_SYSTEM_CERTS}/{host}"]
        certs_directory.edit(self._files, in_force, access)
        for directory in hidden:
            # It comes into force if the first one goes.
            certs_directory.edit(self._files, directory, Access(remove=access.remove))

    def remove(self, name: str) -> None:
        for directory in self.directories(name):
            self._files.delete_directory(directory)


class Logins:
    """Without `global_auth_file`, root's own files are searched in turn for each host.

    Setting that key would end the search and take a restart, so a new login goes into one of those
    files instead.
    """

    def __init__(self, files: Draft, config: Config, version: Version) -> None:
        self._files = files
        global_file = config.get(GLOBAL_AUTH_FILE)
        if global_file:
            lasting_paths = [str(global_file)]
            self.paths = lasting_paths
        else:
            lasting_paths = _login_files_in(config.home, version)
            self.paths = [_LOGINS_UNTIL_REBOOT, *lasting_paths]
        self._searched = [LoginFiles([path]) for path in self.paths]
        self._lasting = [LoginFiles([path]) for path in lasting_paths]

        pause_file = config.get(PAUSE_AUTH_FILE)
        self._for_pause = [LoginFiles([str(pause_file)])] if pause_file else []

    def hosts(self) -> set[str]:
        hosts: set[str] = set()
        for login_file in self._searched:
            hosts |= login_file.registries(self._files)
        return hosts

    def get(self, host: str, *, for_pause: bool = False) -> Login | None:
        if for_pause and self._for_pause:
            return self._first_login(self._for_pause, host)
        return self._first_login(self._searched, host)

    def store(self, host: str, login: Login) -> None:
        host = names.canonical(host)
        every_file = self._searched + self._for_pause
        login = logins.completed(login, self._first_login(every_file, host), host)
        in_force = self._first_file_with_login(self._searched, host)
        for login_file in every_file:
            login_file.rotate(self._files, host, login, same_user_only=login_file is not in_force)
        if not self._first_login(self._lasting, host):
            self._lasting[0].store(self._files, host, login)

    def store_for_pause(self, host: str, login: Login) -> None:
        for login_file in self._for_pause:
            login_file.store(self._files, host, logins.completed(login, self.get(host), host))

    def remove(self, host: str) -> None:
        for login_file in self._searched + self._for_pause:
            login_file.remove(self._files, host)

    def _first_login(self, login_files: list[LoginFiles], host: str) -> Login | None:
        login_file = self._first_file_with_login(login_files, host)
        return login_file.get(self._files, host) if login_file else None

    def _first_file_with_login(self, login_files: list[LoginFiles], host: str) -> LoginFiles | None:
        for login_file in login_files:
            if login_file.get(self._files, host):
                return login_file
        return None


def _login_files_in(home: str, version: Version) -> list[str]:
    paths = [f"{home}/.docker/config.json", f"{home}/.dockercfg"]
    if version >= _FIRST_WITH_AUTH_JSON_IN_HOME:
        paths.insert(0, f"{home}/.config/containers/auth.json")
    return paths
