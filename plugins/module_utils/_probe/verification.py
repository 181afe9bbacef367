"""Open a TLS connection that Go would accept, or say exactly why Go would not."""

from contextlib import suppress
from typing import Any, Callable, Dict, List, Optional

from .address import Address
from .connection import Connection
from .failure import Failure
from .tls import TlsChannel, Unverified
from .trust import Trust, onlooker_trust, root_places, shared_trust
from .x509 import Certificate, pem_certificates

# OpenSSL's X509_V_ERR numbers. The first set is what Go calls an unknown authority.
_ISSUER_ERRORS = {2, 7, 18, 19, 20, 21, 24, 27, 32, 79}
_DATE_ERRORS = {9, 10}


def secure(
    connect: Callable[[], Connection], address: Address, spec: Dict[str, Any], env: Dict[str, str]
) -> TlsChannel:
    ca, client = spec.get("ca") or "", spec.get("client") or ""

    def handshake(trust: Trust) -> TlsChannel:
        channel = TlsChannel(connect(), address, trust)
        channel.handshake()
        return channel

    def look() -> List[bytes]:
        try:
            return handshake(onlooker_trust()).chain()
        except Failure as failure:
            return failure.certificates or handshake(shared_trust(False)).chain()

    if spec.get("verify") is False:
        return handshake(shared_trust(False, "", client))
    try:
        channel = None
        if ca:
            # A given CA nearly always suffices, which saves loading the system's roots once for each registry.
            with suppress(Unverified):
                channel = handshake(shared_trust(True, ca, client))
        places = root_places(env, spec.get("without_roots", ()))
        channel = channel or handshake(shared_trust(True, ca, client, places))
    except Unverified as error:
        chain = error.chain or look()
        raise _fault(chain, address, ca) or _chain_fault(error, chain, address) from None
    fault = _fault(channel.chain()[:1], address, "")
    if fault:
        fault.certificates = channel.chain()
        raise fault
    return channel


def _fault(chain: List[bytes], address: Address, ca: str) -> Optional[Failure]:
    """What is wrong with a chain, whoever issued it."""
    code, problem = "unreachable", "cannot be read"
    for leaf in _readable(chain[:1]):
        if not leaf.is_current():
            code, problem = "certificate-dates", "has expired or is not yet valid"
        elif not leaf.covers(address):
            code, problem = "certificate-name", f"is not valid for {address.host}"
        elif not _issuers_are_current(leaf, _readable(chain[1:] + pem_certificates(ca))):
            code, problem = "certificate-dates", "depends on a CA that has expired or is not yet valid"
        elif not leaf.is_for_servers:
            problem = "is not meant for a server"
        else:
            return None
    return Failure(code, "tls", f"The certificate of {address} {problem}.", chain)


def _chain_fault(error: Unverified, chain: List[bytes], address: Address) -> Failure:
    code, problem = "unreachable", f"is not acceptable: {error}"
    if error.code is None or error.code in _ISSUER_ERRORS:
        code, problem = "untrusted-ca", "is signed by an unknown authority"
    elif error.code in _DATE_ERRORS:
        code, problem = "certificate-dates", "depends on a CA that has expired or is not yet valid"
    return Failure(code, "tls", f"The certificate of {address} {problem}.", chain)


def _readable(ders: List[bytes]) -> List[Certificate]:
    certificates = []
    for der in ders:
        with suppress(ValueError):
            certificates.append(Certificate(der))
    return certificates


def _issuers_are_current(certificate: Certificate, pool: List[Certificate]) -> bool:
    while certificate.issuer != certificate.subject:
        issuers = [other for other in pool if other.subject == certificate.issuer]
        if not issuers:
            break
        current = [issuer for issuer in issuers if issuer.is_current()]
        if not current:
            return False
        certificate = current[0]
        pool = [other for other in pool if other is not certificate]
    return True
