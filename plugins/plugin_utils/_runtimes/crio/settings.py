"""What CRI-O's files mean for pulls, taken together."""

from __future__ import annotations

from ..._core import names
from ..._core.route import Endpoint, Route
from ..._core.versions import Version
from ..._planning.daemon import Daemon
from ..._planning.draft import Draft
from ..shared.insecure_ranges import InsecureList
from .config import Config
from .credentials import Certificates, Logins
from .registries_conf import RegistriesConf
from .registries_file import Table

FIRST_TO_IGNORE_INSECURE_LIST: Version = (1, 35)


class CrioSettings:
    """CRI-O's settings in one draft. Making one raises Refusal if CRI-O would reject a file."""

    def __init__(self, files: Draft, daemon: Daemon, version: Version) -> None:
        self.config = Config(files, daemon)
        self.registries_conf = RegistriesConf(files, self.config)
        self.certificates = Certificates(files, self.config)
        self.logins = Logins(files, self.config, version)
        self.insecure_list = InsecureList(())  # crio.conf's own, if this version reads it
        if version < FIRST_TO_IGNORE_INSECURE_LIST:
            self.insecure_list = InsecureList(self.config.insecure)

    def registries(self) -> set[str]:
        """Return the registries that have settings of their own."""
        prefixes = [prefix for prefix, entries in self.registries_conf.entries.items() if entries]
        hosts = self.certificates.hosts() | self.logins.hosts()
        for name in (*prefixes, *self.insecure_list):
            if "/" not in name and "*" not in name:
                hosts.add(name)
        return {names.canonical(host) for host in hosts}

    def is_on_insecure_list(self, name: str) -> bool:
        return self.insecure_list.covers(name)

    def route(self, name: str, *, for_pause: bool = False) -> Route:
        if name == names.EVERY_OTHER:
            return ()
        table = self.registries_conf.table(name)
        endpoints = []
        for source in (*table.get("mirror", ()), table):
            # `blocked` shuts off the host that would be contacted. Its mirrors still serve.
            if not self._is_blocked(names.host_of(source["location"])):
                endpoints.append(self._endpoint(name, source, for_pause))
        return tuple(endpoints)

    def _is_blocked(self, host: str) -> bool:
        return bool(self.registries_conf.table(host).get("blocked"))

    def _endpoint(self, name: str, source: Table, for_pause: bool) -> Endpoint:
        host = names.host_of(source["location"])
        is_insecure = bool(source.get("insecure")) or self.is_on_insecure_list(name)
        pems = self.certificates.read(host)
        return Endpoint(
            _api_root(source["location"]),
            verify=not is_insecure,
            then_http=is_insecure,
            ca=pems.ca,
            client=pems.client,
            login=self.logins.get(host, for_pause=for_pause),
        )


def _api_root(location: str) -> str:
    host, slash, path = location.rstrip("/").partition("/")
    return f"https://{names.api_host(host)}/v2{slash}{path}"
