"""Answer a registry's Basic or Bearer challenge."""

import re
from typing import Dict, List, Optional, Tuple

from .._clients.http1 import quote
from .._clients.wire import json_object
from .address import basic_authorization
from .failure import Failure
from .session import Reply, Session

Login = Optional[Tuple[str, str]]

_SCHEME_OR_PARAMETER = re.compile(r'([\w-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?')


def parse_challenges(headers: List[str]) -> Dict[str, Dict[str, str]]:
    challenges: Dict[str, Dict[str, str]] = {}
    for header in headers:
        parameters: Dict[str, str] = {}
        for match in _SCHEME_OR_PARAMETER.finditer(header[:8192]):
            name, quoted, bare = match.groups()
            if quoted is None and bare is None:
                parameters = challenges.setdefault(name.lower(), {})
            else:
                parameters[name.lower()] = bare if quoted is None else re.sub(r"\\(.)", r"\1", quoted)
    return challenges


def status_failure(reply: Reply, step: str, login: Login) -> Failure:
    address, status = reply.address, reply.response.status
    if status in (401, 403):
        problem = "rejected the login, or denies it access" if login else "denies access without a login"
        return Failure("unauthorized", "login", f"{address} {problem} (HTTP {status}).")
    if status == 429:
        return Failure("rate-limited", step, f"{address} is limiting requests (HTTP 429).")
    problem = "is failing" if status >= 500 else "does not answer as a registry does"
    return Failure("unreachable", step, f"{address} {problem} (HTTP {status}).")


def answer_challenge(session: Session, reply: Reply, login: Login, repository: str) -> bool:
    """Give the session an authorization for the server that asked, if there is one to give."""
    challenges = parse_challenges(reply.response.headers("www-authenticate"))
    if login and not session.is_registry(reply.address):
        detail = f"{session.root} redirects to {reply.address}, which asks for a login that is not meant for it."
        if "bearer" not in challenges:
            raise Failure("unauthorized", "login", detail)
        login = None
    if "bearer" in challenges:
        authorization = "Bearer " + _fetch_token(session, reply, challenges["bearer"], login, repository)
    elif "basic" in challenges and login:
        authorization = basic_authorization(*login)
    else:
        return False
    session.authorizations[reply.address.origin] = authorization
    return True


def _fetch_token(session: Session, asked: Reply, challenge: Dict[str, str], login: Login, repository: str) -> str:
    realm = session.locate(challenge.get("realm", ""))
    if login and realm.scheme == "http" and asked.address.scheme == "https":
        detail = f"{asked.address} asks for the login to go to {realm} over plain HTTP, so it was not sent."
        raise Failure("unauthorized", "login", detail)
    scopes = challenge.get("scope", "").split() or ([f"repository:{repository}:pull"] if repository else [])
    parameters = [("service", challenge.get("service", ""))] + [("scope", scope) for scope in scopes]
    query = "&".join(f"{name}={quote(value)}" for name, value in parameters if value)
    if login:
        session.authorizations[realm.origin] = basic_authorization(*login)
    try:
        reply = session.request("GET", realm.url + ("&" if "?" in realm.url else "?") + query)
    finally:
        session.authorizations.pop(realm.origin, None)
    if reply.response.status != 200:
        raise status_failure(reply, "login", login)
    document = json_object(reply.body)
    token = document.get("token") or document.get("access_token")
    if not isinstance(token, str) or not re.fullmatch(r"[!-~]+", token):
        raise Failure("unreachable", "login", f"The token service {realm} sent no token.")
    return token
