"""A stand-in for a node with a trust store, one service and one endpoint."""

import base64
import hashlib
import time

from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.ca_trust.change import CaTrust
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.ca_trust.options import (
    read_trusted_ca,
)

from tests.unit.planning.fake_node import STARTED, FakeNode, fields
from tests.unit.planning.fake_node import service as any_service
from tests.unit.probe.pki import LEAF, ROOT

URL = "https://registry.test"
BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
LOCAL = "/usr/local/share/ca-certificates"
UNIT = "/lib/systemd/system/agent.service"
DROP_IN = "/etc/systemd/system/agent.service.d/zz-nodemend-ca-trust.conf"
OWN = "/etc/nodemend/ca-trust/agent.service"


def digest(issued):
    return hashlib.sha256(issued.der).hexdigest()


def answer(code, *chain, now=None):
    """Return a probe's result from a server that presents this chain."""
    certificates = [base64.b64encode(issued.der).decode() for issued in chain]
    return {"code": code, "certificates": certificates, "now": int(now or time.time())}


def serving(*chain, issuer=ROOT):
    """Return a server that verifies only for a probe that is handed the issuer."""

    def probe(spec):
        if issuer.pem in spec.get("ca", ""):
            return answer(None, *chain)
        return answer("untrusted-ca", *chain)

    return probe


class TrustNode(FakeNode):
    def __init__(
        self,
        *daemons,
        marker="/etc/ca-certificates.conf",
        program="update-ca-certificates",
        unit="",
        state="active",
        started=STARTED,
        env=None,
        files=None,
        probe=None,
    ):
        """`marker` and `program` decide the layout. The next four describe the service."""
        self.program = program
        self.stored = {}  # by path, the certificates in each file of the store
        self.service = any_service("agent.service", state)
        self.service["env"] = env or {}
        if started is None:
            self.service["process"] = None
        elif self.service["process"]:
            self.service["process"]["started"] = started
        answers = {
            "certificates": self._stored_digests,
            "program": self._find_program,
            "service": self._describe_service,
        }
        files = {marker: "", UNIT: f"[Service]\nExecStart=/bin/agent\n{unit}\n", **(files or {})}
        super().__init__(*daemons, files=files, probe=probe or serving(LEAF), answers=answers)

    def trust(self, settings=None, **options):
        wanted = read_trusted_ca(fields(options))
        return self.run(CaTrust([wanted]), **(settings or {}))

    def refresh(self):
        """Put ROOT in the bundle if a file holds it, as Debian would."""
        anchors = [path for path, content in self.files.items() if content == ROOT.pem.encode()]
        self.stored = {path: [ROOT] for path in anchors}
        self.stored[BUNDLE] = [ROOT for _path in anchors]

    def _stored_digests(self, question):
        digests = {}
        for path, certificates in self.stored.items():
            digests[path] = [digest(issued) for issued in certificates]
        return digests

    def _find_program(self, question):
        return self.program if question["name"] == self.program else None

    def _describe_service(self, question):
        if question["name"] != self.service["id"]:
            return None
        unit_files = list(self.service["unit"]["files"])
        if DROP_IN in self.files:
            unit_files.append(DROP_IN)
        return self.service | {"unit": self.service["unit"] | {"files": unit_files}}
