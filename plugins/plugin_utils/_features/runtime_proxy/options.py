"""Reading the wanted proxy from options or variables. No error quotes a URL."""

from __future__ import annotations

import ipaddress
import re
from dataclasses import replace

from ....module_utils import _limits as limits
from ..._core import names, references
from ..._core.fields import Fields
from ..._core.findings import BadInput
from ..._core.proxy_urls import DEFAULT_PORTS, ProxyUrl, has_mistyped_scheme
from ..._core.secrets import MASK
from ..._planning.requests import Change
from .change import RuntimeProxy
from .wanted import WantedProxy

OPTIONS = ("http", "https", "no_proxy", "only_if_different", "state", "registry", "image")

_NAME = re.compile(
    r"\*|(?:(?:\*?\.)?[\w-]{1,63}(?:\.[\w-]{1,63}){0,20}|\[[0-9a-f:.]{2,45}\])(?::\d{1,5})?"
)
_LONGEST_QUOTE = 60


def runtime_proxy_requests(variables: Fields) -> list[Change]:
    """Return the change for `runtime_proxy`, or none if that is not set."""
    options = variables.mapping("runtime_proxy")
    if not options:
        return []
    return [RuntimeProxy(read_options(variables.nested(options, OPTIONS, "runtime_proxy")))]


def read_options(fields: Fields) -> WantedProxy:
    return _read(fields, "http", "https")


def read_variables(variables: Fields) -> WantedProxy:
    """`proxy` is the one URL for both schemes."""
    return _read(variables, "proxy", "proxy")


def _read(fields: Fields, http_key: str, https_key: str) -> WantedProxy:
    absent = fields.choice("state", ("present", "absent")) == "absent"
    entries = fields.words("no_proxy", limits.NO_PROXY, "Name domains and ranges, not each host.")
    registries = fields.words("registry", limits.PROXY_PROOFS, "Name only a few to prove with.")
    image = fields.text("image")
    urls = [_url(fields, http_key), _url(fields, https_key)]
    unfilled = {url: references.unfilled_name(url.login) for url in urls if url}
    http, https = (replace(url, login=MASK) if url and unfilled[url] else url for url in urls)
    wanted = WantedProxy(
        http,
        https,
        tuple(dict.fromkeys(entry.lower() for entry in entries)),
        absent,
        only_if_different=bool(fields.flag("only_if_different")),
        unfilled=tuple((url.server, name) for url, name in unfilled.items() if name),
        registries=tuple(names.registry_name(registry) for registry in registries),
        image=names.image(image) if image else None,
    )
    if names.EVERY_OTHER in wanted.registries:
        raise BadInput('"*" is not a registry that can be asked.', "Name one, or leave it out.")
    if absent:
        return wanted
    if not (wanted.urls or wanted.no_proxy):
        labels = dict.fromkeys(fields.label(key) for key in (https_key, http_key, "no_proxy"))
        raise BadInput("No proxy was given.", f"Give {' or '.join(labels)}.")
    for entry in wanted.no_proxy:
        _require_valid_entry(entry, fields.label("no_proxy"))
    return wanted


def _url(fields: Fields, key: str) -> ProxyUrl | None:
    text = fields.text(key, limits.PROXY_URL)
    if text is None:
        return None
    url = ProxyUrl.parse(text)
    if has_mistyped_scheme(text):
        problem = "its scheme, or the :// after it, is mistyped"
    elif url is None:
        problem = "it must end with a host, or with a host and a port from 1 to 65535"
    elif url.scheme not in DEFAULT_PORTS:
        problem = "a runtime does not know its scheme"
    else:
        return url
    fix = (
        "Write it as http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, with no path. "
        "The scheme may also be https or socks5. A runtime cannot use a PAC file."
    )
    raise BadInput(f"The value of `{fields.label(key)}` is not a proxy's URL: {problem}.", fix)


def is_valid_entry(entry: str) -> bool:
    """Tell whether an entry of NO_PROXY can match anything."""
    try:
        ipaddress.ip_network(entry, strict=False)
    except ValueError:
        return bool(_NAME.fullmatch(entry))
    return not re.search(r"/.*\.|%", entry)  # Go knows no netmask and no zone


def _require_valid_entry(entry: str, label: str) -> None:
    if is_valid_entry(entry):
        return
    shown = "an entry with a login" if "@" in entry else repr(entry[:_LONGEST_QUOTE])
    fix = (
        "Give a host, a domain such as .corp.test, an address, or a range such as 10.0.0.0/8, "
        "with commas between them. It takes no scheme, no path, and no * inside a name."
    )
    raise BadInput(f"{label} has {shown}, which a runtime would never match.", fix)
