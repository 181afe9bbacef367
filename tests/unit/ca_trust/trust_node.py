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
    certificates = [base64.b64encode(each.der).decode() for each in chain]
    return {"code": code, "certificates": certificates, "now": now or time.time()}


def serving(*chain, issuer=ROOT):
    return lambda spec: answer(None if issuer.pem in spec.get("ca", "") else "untrusted-ca", *chain)


class TrustNode(FakeNode):
    def __init__(
        self,
        *daemons,
        marker="/etc/ca-certificates.conf",
        unit="",
        files=None,
        probe=None,
        **service,
    ):
        program = service.pop("program", "update-ca-certificates")
        self.stored = {}
        self.service = any_service("agent.service", service.pop("state", "active"))
        self.service["env"] = service.pop("env", {})
        started = service.pop("started", STARTED)
        self.service["process"] = (
            started and self.service["process"] and self.service["process"] | {"started": started}
        )
        self.service["unit"] |= service
        answers = {
            "certificates": lambda question: {
                path: list(map(digest, held)) for path, held in self.stored.items()
            },
            "program": lambda question: question["name"] if question["name"] == program else None,
            "service": self._service,
        }
        files = {marker: "", UNIT: f"[Service]\nExecStart=/bin/agent\n{unit}\n", **(files or {})}
        super().__init__(*daemons, files=files, probe=probe or serving(LEAF), answers=answers)

    def _service(self, question):
        if question["name"] != self.service["id"]:
            return None
        unit = self.service["unit"]
        return self.service | {
            "unit": unit | {"files": unit["files"] + [DROP_IN] * (DROP_IN in self.files)}
        }

    def trust(self, settings=None, **options):
        return self.run(CaTrust([read_trusted_ca(fields(options))]), **settings or {})

    def refresh(self):
        """As Debian would."""
        anchors = {
            path: [ROOT] for path, content in self.files.items() if content == ROOT.pem.encode()
        }
        self.stored = anchors | {BUNDLE: [ROOT] * len(anchors)}
