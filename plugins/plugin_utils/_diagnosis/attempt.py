"""Our own probe of one endpoint of a pull."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...module_utils._protocol.probes import ProbeResult
from .._core import handshakes
from .._core.catalogue import Code
from .._core.findings import Finding
from .._core.route import Endpoint, short_url
from .._guards.probes import got_through, probe_finding
from .endpoint_paths import PathSearch, is_web_page

NEEDS_A_SETTING = (
    Code.HTTP_REGISTRY,
    Code.HTTPS_REGISTRY,
    Code.UNTRUSTED_CA,
    Code.CLIENT_CERTIFICATE,
)
OUT_OF_REACH = (Code.DNS, Code.UNREACHABLE)
_STEP_NAMES: dict[str | None, str] = {"dns": "DNS", "tcp": "TCP", "tls": "TLS", "http": "HTTP"}


@dataclass(frozen=True)
class Attempt:
    endpoint: Endpoint
    is_mirror: bool
    result: ProbeResult
    over_http: ProbeResult | None = None  # what plain HTTP gives, where HTTPS fails
    without_proxy: ProbeResult | None = None
    over_https: ProbeResult | None = None  # what HTTPS gives, where plain HTTP is turned down
    search: PathSearch | None = None  # if its path is unusual

    @property
    def code(self) -> Code | None:
        """Return why it fails, or None if it works."""
        if self.result["code"] is None:
            return None
        code = Code(self.result["code"])
        # Nothing on port 443 and a registry on port 80 is an HTTP registry too.
        # So is one to which a proxy opens no tunnel, and forwards plain requests.
        is_cut_off = code in (Code.UNREACHABLE, Code.PROXY)
        if is_cut_off and self.over_http and got_through(self.over_http):
            return Code.HTTP_REGISTRY
        return code

    @property
    def is_web_page(self) -> bool:
        return is_web_page(self.result) or (self.search is not None and self.search.is_web_page)

    @property
    def better_url(self) -> str | None:
        return self.search.better_url if self.search else None

    @property
    def lacks_image(self) -> bool:
        """Its server is seen not to have the image, at the best URL that is known."""
        result = self.over_http or self.over_https or self.result
        if self.search and self.better_url:
            result = self.search.results[self.better_url]
        return result["code"] == Code.IMAGE_NOT_FOUND

    @property
    def got_through(self) -> bool:
        return got_through(self.result)

    @property
    def is_final(self) -> bool:
        """The registry itself has said that it has no such image, or none for this node."""
        is_about_image = self.code in (Code.IMAGE_NOT_FOUND, Code.WRONG_PLATFORM)
        return is_about_image and not self.result.get("is_doubtful")

    @property
    def was_sent_on(self) -> bool:
        """The endpoint answered, and the failure is that of its token service or of a redirect."""
        # A front end that wants a client certificate may say so itself, in a reply with 400.
        has_sent_on = self.result["status"] not in (None, 400)
        return has_sent_on and self.result["step"] in ("dns", "tcp", "tls")

    @property
    def detail(self) -> str:
        if self.result["step"] == "tls":
            return handshakes.explain_failure(self.result)
        return self.result["detail"]

    def failure(self, subject: str) -> Finding:
        """Return the finding for an attempt that fails. `subject` begins its message."""
        finding = probe_finding(subject, {**self.result, "code": self.code})
        if self.is_web_page and self.code == Code.UNREACHABLE:
            message = f"{subject} answers with a web page, and not as a registry does."
            fix = "Check that URL, and whether a proxy or a login page stands in front of it."
            return replace(finding, message=message, fix=fix)
        return finding

    def __str__(self) -> str:
        place = short_url(self.result["url"])
        if self.is_mirror:
            place = f"mirror {place}"
        way = self.endpoint.describe()
        if self.result["proxy"]:
            way += f", through {self.result['proxy']}"
        outcome = "works"
        if self.code:
            step = self.result["step"]
            outcome = f"fails at the {_STEP_NAMES.get(step, step)} step"
        told = f"{place} ({way}) {outcome}: {self.detail}"
        if self.code != self.result["code"]:
            told += " Over plain HTTP it answers."
        return told
