"""Logins that someone wrote into a hosts.toml, as an Authorization header."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..._core.registry import Access, Login
from ..._core.route import Route
from ..shared import logins
from .hosts import Hosts
from .hosts_file import Entry

_BASIC = re.compile(r"Basic +([\w+/=]+)", re.IGNORECASE)


def has_basic_header(hosts: Hosts, host: str) -> bool:
    for name, file in hosts.accepted_files():
        for entry in file.entries:
            if entry.host(name) == host and any(_authorization_headers(entry).values()):
                return True
    return False


def sent_in_headers(routes: Iterable[Route]) -> dict[str, Login]:
    """Return the login of each host that gets the same one from every route, at its first try."""
    sent: dict[str, set[Login | None]] = {}
    for route in routes:
        for host, endpoint in {each.host: each for each in reversed(route)}.items():
            sent.setdefault(host, set()).add(logins.in_header(endpoint))
    return {host: login for host, (login, *others) in sent.items() if login and not others}


def renew_basic_header(entry: Entry, host: str, access: Access) -> bool:
    """Renew or remove an entry's login as wanted. Return whether a new one was written."""
    for header, stored in _authorization_headers(entry).items():
        if "login" in access.remove:
            del entry.fields["header"][header]
        elif access.login and stored:
            login = logins.completed(access.login, stored, host)
            if login != stored:
                entry.fields["header"][header] = f"Basic {logins.encode(login)}"
                return True
    return False


def _authorization_headers(entry: Entry) -> dict[str, Login | None]:
    """Return each Authorization header's name, with its login if it is a Basic one."""
    headers = {}
    for header, value in entry.fields.get("header", {}).items():
        if header.lower() == "authorization":
            match = _BASIC.search(str(value))
            headers[header] = logins.decode(match[1]) if match else None
    return headers
