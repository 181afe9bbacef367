"""The lab: one registry host, any number of nodes, and Ansible to run against them."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from . import boot, control, network, registry, shortcuts, slots
from .control import Results, Run
from .host import REPOSITORY, LabError, locked
from .node import Node
from .spec import Spec

Nodes = Node | Iterable[Node] | Mapping[str, Node]
T = TypeVar("T")


def _listed(nodes: Nodes) -> list[Node]:
    if isinstance(nodes, Node):
        return [nodes]
    if isinstance(nodes, Mapping):
        return list(nodes.values())
    return list(nodes)


def each(nodes: Nodes, action: Callable[[Node], T]) -> dict[str, T]:
    """Call `action` on all nodes at once, and return its values by node name."""
    with ThreadPoolExecutor(max_workers=8) as pool:
        jobs = {node.name: pool.submit(action, node) for node in _listed(nodes)}
    return {name: job.result() for name, job in jobs.items()}


def set_up() -> None:
    """Start the network and the registry host, in place of whatever a killed lab left."""
    tear_down()
    network.FOLDER.mkdir(mode=0o700)
    shortcuts.CODE_FOLDER.mkdir(exist_ok=True)
    network.create()
    control.create_ssh_files()
    registry.start()


def tear_down() -> None:
    network.destroy()
    shutil.rmtree(network.FOLDER, ignore_errors=True)


class Lab:
    """A context manager. One lab runs in a slot at a time; the next waits for it."""

    last_run: Run

    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self._exit = ExitStack()

    def __enter__(self) -> Lab:
        with ExitStack() as stack:
            stack.enter_context(locked(network.NAME))
            slots.require_unreserved(network.SLOT)
            stack.callback(tear_down)
            set_up()
            self._exit = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._exit.close()

    def start(self, specs: Mapping[str, Spec]) -> dict[str, Node]:
        """Boot nodes in parallel. Their names are their inventory names."""
        taken = sorted(specs.keys() & self.nodes.keys())
        if taken:
            raise LabError(f"Nodes called {', '.join(taken)} are already running. Choose others.")
        used = {node.address for node in self.nodes.values()}
        free = [address for address in network.NODE_ADDRESSES if address not in used]
        nodes = {}
        for name, spec in specs.items():
            nodes[name] = boot.describe(name, free.pop(0), spec)
        self.nodes |= nodes
        try:
            each(nodes, lambda node: boot.boot(node, specs[node.name]))
        except BaseException:
            self.remove(nodes)
            raise
        return nodes

    def remove(self, nodes: Nodes) -> None:
        containers = []
        for node in _listed(nodes):
            # It may be gone already, and another node may have its name.
            if self.nodes.get(node.name) is node:
                del self.nodes[node.name]
                containers.append(node.container)
        network.remove(*containers)

    @contextmanager
    def scope(self) -> Iterator[Callable[[Mapping[str, Spec]], dict[str, Node]]]:
        """Yield a `start` whose nodes are removed when the block ends."""
        started: list[Node] = []

        def start(specs: Mapping[str, Spec]) -> dict[str, Node]:
            nodes = self.start(specs)
            started.extend(nodes.values())
            return nodes

        try:
            yield start
        finally:
            self.remove(started)

    def playbook(
        self,
        playbook: str | Path,
        nodes: Nodes,
        vars: Mapping[str, object] | None = None,
        args: Sequence[str] = (),
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path = REPOSITORY,
        timeout: float = 600,
        quiet: bool = False,
    ) -> Run:
        """Run ansible-playbook with no collections path."""
        run = control.run_playbook(
            playbook, _listed(nodes), vars or {}, args, env or {}, cwd, timeout
        )
        self.last_run = run
        if not quiet:
            print(run.output)  # pytest shows it if the test fails
        return run

    def tasks(
        self,
        nodes: Nodes,
        tasks: Sequence[Mapping[str, object]],
        args: Sequence[str] = (),
        *,
        vars: Mapping[str, object] | None = None,
        env: Mapping[str, str] | None = None,
        cwd: Path = REPOSITORY,
    ) -> Results:
        """Run tasks with the collection on the path, going on past failures."""
        play = {
            "hosts": "all",
            "gather_facts": False,
            "become": True,
            "ignore_errors": True,
            "tasks": tasks,
        }
        path = network.FOLDER / f"tasks-{os.urandom(4).hex()}.json"
        path.write_text(json.dumps([play], default=str, ensure_ascii=False), encoding="utf-8")
        env = {**control.COLLECTION, **(env or {})}
        run = self.playbook(path, nodes, vars, args, env=env, cwd=cwd)
        if not run.results:
            raise LabError(f"Ansible ran no task:\n{run.output}")
        return run.results

    def module(
        self,
        nodes: Nodes,
        name: str,
        args: Mapping[str, object] | None = None,
        *,
        check: bool = False,
        diff: bool = False,
    ) -> dict[str, dict[str, Any]]:
        """Run one module, and return each host's result. It always has `changed` and `failed`."""
        flags = []
        if check:
            flags.append("--check")
        if diff:
            flags.append("--diff")
        results = self.tasks(nodes, [{name: args or {}}], flags)
        return {host: host_results[0] for host, host_results in results.items()}

    def registry_log(
        self, endpoint: str | None = None, *, node: Node | None = None, since: float = 0
    ) -> list[registry.Request]:
        """Return the requests that the registries answered, in order. `since` is a time.time()."""
        requests = [request for request in registry.requests() if request.time >= since]
        if endpoint:
            requests = [request for request in requests if request.endpoint == endpoint]
        if node:
            requests = [request for request in requests if request.address == node.address]
        return requests
