"""What CRI-O's files mean for pulls, taken together."""

from __future__ import annotations

from ..._core import names
from ..._core.route import Endpoint, Route
from ..._core.versions import Version
from ..._planning.daemon import Daemon
from ..._planning.draft import Draft
from ..shared.insecure_ranges import network
from .config import Config
from .credentials import Certificates, Logins
from .registries_conf import RegistriesConf, Table

IGNORES_INSECURE_KEY: Version = (1, 35)


def api_root(location: str) -> str:
    host, slash, path = location.rstrip("/").partition("/")
    return f"https://{names.api_host(host)}/v2{slash}{path}"


class Reading:
    def __init__(self, files: Draft, daemon: Daemon, version: Version) -> None:
        self.config = Config(files, daemon)
        self.conf = RegistriesConf(files, self.config)
        self.certificates = Certificates(files, self.config)
        self.logins = Logins(files, self.config, version)
        self.insecure = self.config.insecure if version < IGNORES_INSECURE_KEY else []

    def registries(self) -> set[str]:
        listed = [
            prefix for prefix, entries in self.conf.entries.items() if entries
        ] + self.insecure
        whole = [each for each in listed if "/" not in each and "*" not in each]
        return set(map(names.canonical, (*whole, *self.certificates.hosts(), *self.logins.hosts())))

    def insecure_entry(self, name: str) -> str | None:
        """The entry of crio.conf's own list that covers a registry: its name, or a range that holds its address."""
        address = names.address_of(name)
        ranges = [each for each in self.insecure if address and address in (network(each) or ())]
        return name if name in self.insecure else next(iter(ranges), None)

    def route(self, name: str, *, for_pause: bool = False) -> Route:
        if name == names.EVERY_OTHER:
            return ()
        table = self.conf.table(name)
        sources = [
            each
            for each in (*table.get("mirror", ()), table)
            if not self.is_blocked(each["location"])
        ]
        return tuple(self._endpoint(name, each, for_pause) for each in sources)

    def is_blocked(self, location: str) -> bool:
        """`blocked` shuts off the host that would be contacted. Its mirrors still serve."""
        return bool(self.conf.table(names.host_of(location)).get("blocked"))

    def _endpoint(self, name: str, source: Table, for_pause: bool) -> Endpoint:
        host = names.host_of(source["location"])
        is_insecure = bool(source.get("insecure") or self.insecure_entry(name))
        ca, client = self.certificates.read(host)
        login = self.logins.get(host, for_pause=for_pause)
        url = api_root(source["location"])
        return Endpoint(
            url, verify=not is_insecure, then_http=is_insecure, ca=ca, client=client, login=login
        )
