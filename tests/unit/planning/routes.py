"""Reading a fake node's routes, and running a list on it that must succeed."""

from ansible_collections.nodemend.k8s.plugins.plugin_utils._diagnosis.audits import audit_of
from ansible_collections.nodemend.k8s.plugins.plugin_utils._planning.requests import Change
from ansible_collections.nodemend.k8s.plugins.plugin_utils._runtimes.selection import select

from tests.unit.probe.pki import CLIENT, ROOT, issue

CA, NEW_CA = ROOT.pem, issue("New Root", ca=True).pem
PAIR = {"client_cert": CLIENT.pem, "client_key": CLIENT.key_pem}


class WithRuntime(Change):
    def __init__(self, action):
        self.action, self.value = action, None

    def edit(self, plan):
        self.value = self.action(select(plan)[0])


def ask(node, question):
    request = WithRuntime(question)
    result = node.run(request, activate=False, check_mode=True)
    assert result["status"] != "refused", result["findings"]
    return request.value


def route(node, name):
    return ask(node, lambda runtime: runtime.route(runtime.plan.before, name))


def urls(node, name):
    return [endpoint.url for endpoint in route(node, name)]


def applied(node, *entries, **settings):
    result = node.registries(*entries, **settings)
    assert result["status"] in ("changed", "ok", "pending"), result["findings"]
    return result


def file_faults(runtime):
    return [finding for check in audit_of(runtime).file_checks() for finding in check.run()]
