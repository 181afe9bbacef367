"""Opening a TLS connection that Go would accept, or saying exactly why Go would not."""

from contextlib import suppress
from typing import TYPE_CHECKING, Callable, Dict, List, Optional

from .._clients.wire import Connection
from .address import Address
from .failure import ProbeFailure
from .tls import TlsChannel, Unverified
from .trust import Trust, onlooker_trust, root_places, shared_trust
from .x509 import Certificate, pem_certificates

if TYPE_CHECKING:
    from .._protocol.probes import Outdated, ProbeSpec

# OpenSSL's X509_V_ERR numbers. The first set is what Go calls an unknown authority.
_ISSUER_ERRORS = {2, 7, 18, 19, 20, 21, 24, 27, 32, 79}
_DATE_ERRORS = {9, 10}
_EXPIRED_CA = "depends on a CA that has expired or is not yet valid"


def secure(
    connect: Callable[[], Connection], address: Address, spec: "ProbeSpec", env: Dict[str, str]
) -> TlsChannel:
    verify: bool = spec.get("verify", True)
    ca = spec.get("ca") or ""
    client = spec.get("client") or ""

    def handshake(trust: Trust) -> TlsChannel:
        channel = TlsChannel(connect(), address, trust)
        channel.handshake()
        return channel

    def verified_handshake() -> TlsChannel:
        if ca:
            # A given CA nearly always suffices, which saves loading the system's roots once for
            # each registry.
            with suppress(Unverified):
                return handshake(shared_trust(True, ca, client))
        places = root_places(env, spec.get("without_roots", []))
        return handshake(shared_trust(True, ca, client, places))

    def fetch_chain() -> List[bytes]:
        try:
            return handshake(onlooker_trust()).chain()
        except ProbeFailure as failure:
            return failure.certificates or handshake(shared_trust(False)).chain()

    if verify is False:
        return handshake(shared_trust(False, "", client))
    try:
        channel = verified_handshake()
    except Unverified as error:
        chain = error.chain or fetch_chain()
        raise _own_fault(chain, address, ca) or _issuer_fault(error, chain, address) from None
    fault = _own_fault(channel.chain()[:1], address, "")
    if fault:
        fault.certificates = channel.chain()
        raise fault
    return channel


def outdated_in(channel: TlsChannel, spec: "ProbeSpec") -> List["Outdated"]:
    chain = _readable(channel.chain())
    issuers = {certificate.issuer for certificate in chain}
    given = _readable(pem_certificates(spec.get("ca") or ""))
    used = chain + [certificate for certificate in given if certificate.subject in issuers]
    # Nobody checks a root's signature on itself.
    signed = [certificate for certificate in chain if certificate.issuer != certificate.subject]

    outdated: List[Outdated] = []
    if spec.get("verify", True) and any(each.is_signed_with_sha1 for each in signed):
        outdated.append("sha1")
    if any(each.has_negative_serial for each in used):
        outdated.append("negative-serial")
    if not channel.uses_ecdhe():
        outdated.append("key-exchange")
    return outdated


def _own_fault(chain: List[bytes], address: Address, ca: str) -> Optional[ProbeFailure]:
    """Return what is wrong with a chain, whoever issued it."""
    leaves = _readable(chain[:1])
    if not leaves:
        return _failure("unreachable", "cannot be read", chain, address)
    leaf = leaves[0]
    if not leaf.is_current():
        return _failure("certificate-dates", "has expired or is not yet valid", chain, address)
    if not leaf.covers(address):
        return _failure("certificate-name", f"is not valid for {address.host}", chain, address)
    if not _issuers_are_current(leaf, _readable(chain[1:] + pem_certificates(ca))):
        return _failure("certificate-dates", _EXPIRED_CA, chain, address)
    if not leaf.is_for_servers:
        return _failure("unreachable", "is not meant for a server", chain, address)
    return None


def _issuer_fault(error: Unverified, chain: List[bytes], address: Address) -> ProbeFailure:
    if error.code is None or error.code in _ISSUER_ERRORS:
        return _failure("untrusted-ca", "is signed by an unknown authority", chain, address)
    if error.code in _DATE_ERRORS:
        return _failure("certificate-dates", _EXPIRED_CA, chain, address)
    # OpenSSL checks things that Go does not, such as a certificate's key usage.
    failure = _failure("unreachable", f"is not acceptable: {error}", chain, address)
    failure.is_doubtful = True
    return failure


def _failure(code: str, problem: str, chain: List[bytes], address: Address) -> ProbeFailure:
    return ProbeFailure(code, "tls", f"The certificate of {address} {problem}.", chain)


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
