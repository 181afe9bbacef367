"""An in-memory node that keeps a real journal, and a change that does just what a test says."""

from ansible_collections.nodemend.k8s.plugins.module_utils._files import digest, pack, unpack
from ansible_collections.nodemend.k8s.plugins.module_utils._transaction import journal
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.undo.rollback import (
    rollback_request,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._planning.requests import Change
from ansible_collections.nodemend.k8s.plugins.plugin_utils._runtimes.units import find_daemon

from tests.unit.planning.fake_node import FakeNode, service

TIME = 1798182000  # 2026-12-25 07:00 UTC
ATTRIBUTES = {"mode": 0o640, "uid": 0, "gid": 4, "xattrs": {}, "modified_ns": 5}


class Edit(Change):
    """`files` has the new text of each path, or None to remove it.

    Each of `commands` runs as `set NAME`, and is undone by `unset NAME`. `activation` is a command
    that runs as `start NAME` and `stop NAME`.
    """

    def __init__(self, files, commands=(), activation=None, restart=(), reload_units=False):
        self.files = files
        self.commands = commands
        self.activation = activation
        self.restart = restart
        self.reload_units = reload_units

    def edit(self, plan):
        plan.work.record["summary"] = "an edit"
        for path, text in self.files.items():
            if text is None:
                plan.files.delete(path)
            else:
                plan.files.write(path, text)
        for name in self.commands:
            step = {"type": "command", "run": ["set", name], "undo": ["unset", name]}
            plan.work.steps.append(step | {"label": f"add {name}", "undo_label": f"drop {name}"})
        if self.reload_units:
            plan.work.reload_units()
        if self.activation:
            command = {"name": self.activation, "action": "command"}
            plan.work.activate(
                command | {"argv": ["start", self.activation]},
                command | {"argv": ["stop", self.activation]},
            )
        for name in self.restart:
            plan.restarts.want(find_daemon(plan, name), "restart")


class JournalNode(FakeNode):
    def __init__(self, *daemons, **more):
        super().__init__(*daemons, **more)
        self.services = {}
        self.answers["service"] = lambda question: self.services.get(question["name"])
        self.answers["changes"] = lambda question: journal.changes(question["change"])

    def set_service(self, name, state="active"):
        self.services[name] = service(name, state)
        self.files[f"/lib/systemd/system/{name}"] = b"[Service]\nExecStart=/bin/true\n"

    def change(self, change, *requests, **settings):
        result = self.run(*requests, change=change, **settings)
        assert result["changed"], result["findings"]
        return result

    def roll_back(self, change, **settings):
        return self.run(rollback_request(change), **settings)

    def list_changes(self):
        return self.run(rollback_request(None))

    def interrupt(self, request, opened, marks=()):
        """Leave the node as a run does that is killed once it has written its files."""
        self.change("killed", request)
        entry = {"format": journal.FORMAT, **self.last_entry}
        self.interrupted = entry | {"opened": opened, "marks": list(marks), "running": False}

    def apply(self, request):
        if request["steps"] and not request["recovery"]:
            self.last_entry = {
                **request["record"],
                "time": TIME,
                "steps": [self._recorded(step) for step in request["steps"]],
                "activations": request["activations"],
                "undo_activations": request["undo_activations"],
            }
            journal.begin(self.last_entry)
            journal.commit()
        return super().apply(request)

    def _recorded(self, step):
        if step["type"] == "command":
            return step
        if step["type"] == "directory":
            return step | {"before": None if step["present"] else ATTRIBUTES}
        recorded = {"type": "file", "path": step["path"], "before": None, "after": None}
        if step["path"] in self.files:
            content = pack(self.files[step["path"]])
            recorded["before"] = {"content": content, "attributes": ATTRIBUTES, "link": None}
        if step["content"] is not None:
            recorded["after"] = digest(unpack(step["content"]))
        return recorded
