"""Answering a registry's Basic or Bearer challenge."""

import re
from typing import TYPE_CHECKING, Dict, List, Optional, Tuple
from urllib.parse import quote, urlencode

from .._clients.wire import json_object
from .address import Address, basic_authorization
from .failure import ProbeFailure
from .session import Reply, Session

if TYPE_CHECKING:
    from .._protocol.probes import ProbeStep

Login = Optional[Tuple[str, str]]

_SCHEME_OR_PARAMETER = re.compile(r'([\w-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?')


def parse_challenges(headers: List[str]) -> Dict[str, Dict[str, str]]:
    """Return the parameters of each scheme that WWW-Authenticate headers offer."""
    challenges: Dict[str, Dict[str, str]] = {}
    for header in headers:
        parameters: Dict[str, str] = {}
        for match in _SCHEME_OR_PARAMETER.finditer(header[:8192]):
            name, quoted, bare = match.groups()
            if quoted is not None:
                parameters[name.lower()] = re.sub(r"\\(.)", r"\1", quoted)
            elif bare is not None:
                parameters[name.lower()] = bare
            else:  # a name with no value begins another scheme
                parameters = challenges.setdefault(name.lower(), {})
    return challenges


def status_failure(reply: Reply, step: "ProbeStep", login: Login) -> ProbeFailure:
    address = reply.address
    status = reply.response.status
    if status in (401, 403):
        problem = "denies access without a login"
        if login:
            problem = "rejected the login, or denies it access"
        detail = f"{address} {problem} (HTTP {status})."
        # A front end may admit only the clients that it knows.
        is_doubtful = status == 403 and step != "login" and not reply.is_a_registrys
        return ProbeFailure("unauthorized", "login", detail, is_doubtful=is_doubtful)
    if status == 429:
        return ProbeFailure("rate-limited", step, f"{address} is limiting requests (HTTP 429).")
    if status >= 500:
        return ProbeFailure("unreachable", step, f"{address} is failing (HTTP {status}).")
    if step == "login":
        detail = f"The registry names a token service on {address}, which has none (HTTP {status})."
        return ProbeFailure("unreachable", step, detail)
    detail = f"{address} does not answer as a registry does (HTTP {status})."
    # Without an image, the runtime could not tell a web server's "not found" from a registry's.
    is_doubtful = step == "manifest" or status not in (200, 404)
    return ProbeFailure("unreachable", step, detail, is_doubtful=is_doubtful)


def require_token_service(session: Session, reply: Reply) -> None:
    """Raise if a challenge names a token service that is not there. It may well refuse us."""
    challenges = parse_challenges(reply.response.headers("www-authenticate"))
    if "bearer" not in challenges:
        return
    challenge = challenges["bearer"]
    realm = session.locate(challenge.get("realm", ""))
    token_reply = session.request("GET", _token_url(realm, challenge, ""))
    if token_reply.response.status == 404 or token_reply.response.status >= 500:
        raise status_failure(token_reply, "login", None)


def answer_challenge(session: Session, reply: Reply, login: Login, repository: str) -> bool:
    """Give the session an authorization for the server that asked, if there is one to give."""
    challenges = parse_challenges(reply.response.headers("www-authenticate"))
    if login and not session.is_registry(reply.address):
        if "bearer" not in challenges:
            detail = (
                f"{session.root} redirects to {reply.address}, "
                "which asks for a login that is not meant for it."
            )
            raise ProbeFailure("unauthorized", "login", detail)
        login = None
    if "bearer" in challenges:
        token = _fetch_token(session, reply, challenges["bearer"], login, repository)
        authorization = f"Bearer {token}"
    elif "basic" in challenges and login:
        authorization = basic_authorization(*login)
    else:
        return False
    session.authorizations[reply.address.origin] = authorization
    return True


def _fetch_token(
    session: Session, asked: Reply, challenge: Dict[str, str], login: Login, repository: str
) -> str:
    realm = session.locate(challenge.get("realm", ""))
    if login and realm.scheme == "http" and asked.address.scheme == "https":
        detail = (
            f"{asked.address} asks for the login to go to {realm} over plain HTTP, "
            "so it was not sent."
        )
        raise ProbeFailure("unauthorized", "login", detail, is_doubtful=True)
    url = _token_url(realm, challenge, repository)
    if login:
        session.authorizations[realm.origin] = basic_authorization(*login)
    try:
        reply = session.request("GET", url)
    finally:
        session.authorizations.pop(realm.origin, None)
    if reply.response.status != 200:
        raise status_failure(reply, "login", login)
    document = json_object(reply.body)
    token = document.get("token") or document.get("access_token")
    if not isinstance(token, str) or not re.fullmatch(r"[!-~]+", token):
        raise ProbeFailure("unreachable", "login", f"The token service {realm} sent no token.")
    session.got_token = True
    return token


def _token_url(realm: Address, challenge: Dict[str, str], repository: str) -> str:
    parameters = []
    if challenge.get("service"):
        parameters.append(("service", challenge["service"]))
    scopes = challenge.get("scope", "").split()
    if not scopes and repository:
        scopes = [f"repository:{repository}:pull"]
    for scope in scopes:
        parameters.append(("scope", scope))
    separator = "&" if "?" in realm.url else "?"
    return realm.url + separator + urlencode(parameters, quote_via=quote)
