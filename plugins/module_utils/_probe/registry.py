"""Asking one registry endpoint as a Go runtime would, and naming what first stops a pull."""

import base64
import re
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Dict, List, Optional

from .address import Address
from .failure import ProbeFailure
from .prober import Prober
from .session import Session

if TYPE_CHECKING:
    from .._protocol.daemons import PullLogin
    from .._protocol.probes import ProbeResult, ProbeSpec


def probe(spec: "ProbeSpec", env: Dict[str, str], timeout: float = 15) -> "ProbeResult":
    """Probe an endpoint with a runtime's environment.

    This never raises, ends within `timeout`, and may be called from many threads.
    """
    if "more_logins" in spec:
        return _probe_with_each_login(spec, env, timeout)
    result = _probe(spec, env, timeout)
    if "or_https" in spec and (result["code"] == "https-registry" or result["step"] == "tcp"):
        https_url = spec["url"].replace("http://", "https://", 1)
        result = _probe({**spec, **spec["or_https"], "url": https_url}, env, timeout)
    if result["code"] == "certificate-dates":
        _add_server_time(result, spec, env, timeout)
    return result


def _probe_with_each_login(spec: "ProbeSpec", env: Dict[str, str], timeout: float) -> "ProbeResult":
    from .._logins import logins_to_try  # most nodes never need it

    own: Optional["PullLogin"] = None
    if spec.get("password"):
        own = {"username": spec.get("username", ""), "password": spec["password"]}
    logins = logins_to_try(own, spec["more_logins"])
    single = spec.copy()
    del single["more_logins"]
    not_found = None
    for login in logins.to_try:
        if login:
            single["username"] = login["username"]
            single["password"] = login["password"]
        result = probe(single, env, timeout)
        if result["code"] == "image-not-found":
            not_found = not_found or result  # some registries hide what an account may not pull
        elif result["code"] != "unauthorized":
            return result
    if not_found:
        return not_found
    providers = [call["argv"][0] for call in spec["more_logins"]["providers"]]
    if len(logins.complaints) < len(providers):
        result["refused_providers"] = [each for each in providers if each not in logins.complaints]
    if logins.complaints:
        result["failed_providers"] = list(logins.complaints)
        result["detail"] = " ".join([result["detail"], *logins.complaints.values()])
        result["lacks_login"] = False  # it was meant to have one
    return result


def _add_server_time(
    result: "ProbeResult", spec: "ProbeSpec", env: Dict[str, str], timeout: float
) -> None:
    """Ask the server for its clock, without verifying it and so without any login."""
    from email.utils import mktime_tz, parsedate_tz

    unverified: "ProbeSpec" = {"url": spec["url"], "verify": False}
    with suppress(ProbeFailure):
        root = _root(spec["url"])
        reply = Session(root, unverified, env, timeout).request("HEAD", f"{root.url}/")
        date = parsedate_tz(reply.response.header("date"))
        if date:
            result["server_time"] = mktime_tz(date)


def _probe(spec: "ProbeSpec", env: Dict[str, str], timeout: float) -> "ProbeResult":
    result: "ProbeResult" = {
        "url": re.sub(r"(?<=://)[^/]*@", "", spec["url"], count=1),
        "code": None,
        "step": None,
        "detail": "",
        "status": None,
        "proxy": None,
        "host": None,
        "certificates": [],
        "digest": None,
        "now": 0,
    }
    session: Optional[Session] = None
    certificates: List[bytes] = []
    try:
        session = Session(_root(spec["url"]), spec, env, timeout)
        prober = Prober(session, spec)
        result["detail"] = prober.run()
        result["digest"] = prober.digest
    except ProbeFailure as failure:
        result["code"] = failure.code
        result["step"] = failure.step
        result["detail"] = failure.detail
        result["is_doubtful"] = failure.is_doubtful
        is_refused = failure.code == "unauthorized" and not failure.is_doubtful
        result["lacks_login"] = is_refused and not spec.get("password")
        certificates = failure.certificates
        if failure.is_silent:
            result["is_silent"] = True
        if failure.bridge:
            result["bridge"] = failure.bridge
        if failure.proxy_status:
            result["proxy_status"] = failure.proxy_status
    except Exception as error:
        # One odd endpoint must not end a whole run. The error's text could hold a secret.
        result["code"] = "unreachable"
        result["step"] = "http"
        result["detail"] = f"The probe failed with {type(error).__name__}."
        result["is_doubtful"] = True

    if session:
        result["status"] = session.status
        result["got_token"] = session.got_token
        result["last_host"] = session.host
        if session.outdated:
            result["outdated"] = sorted(session.outdated)
        if certificates:
            result["host"] = session.host
        else:
            result["host"] = session.root.host
            certificates = session.certificates
        if session.proxy:
            result["proxy"] = f"{session.proxy.scheme}://{session.proxy.authority}"
    result["certificates"] = [base64.b64encode(der).decode() for der in certificates]
    result["now"] = int(time.time())
    return result


def _root(url: str) -> Address:
    try:
        return Address(url)
    except ValueError:
        detail = "The endpoint's address is not a usable URL."
        raise ProbeFailure("unreachable", "http", detail) from None
