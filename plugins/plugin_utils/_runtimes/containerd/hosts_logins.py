"""Logins that someone wrote into a hosts.toml, as an Authorization header."""

from __future__ import annotations

import re

from ..._core.registry import Access, Login
from ..shared import logins
from .hosts import Hosts
from .hosts_file import Entry

_BASIC = re.compile(r"Basic ([\w+/=]+)")


def has_basic_header(hosts: Hosts, host: str) -> bool:
    for name, file in hosts.accepted_files():
        for entry in file.entries:
            if entry.host(name) == host and any(_authorization_headers(entry).values()):
                return True
    return False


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
