"""Stand-ins of k3s servers, changed from a plain play."""

import itertools

from lab import each, rancher

TIMES = "/run/restart-times"
SLOW_START = f"""\
[Service]
ExecStopPost=/bin/sh -c 'date +%%s.%%N >>{TIMES}'
ExecStartPre=/bin/sleep 1
ExecStartPost=/bin/sh -c 'date +%%s.%%N >>{TIMES}'
"""


def test_a_role_and_a_module_restart_one_server_at_a_time(lab, start):
    spec = rancher.spec("k3s", files={"/etc/systemd/system/k3s.service.d/slow.conf": SLOW_START})
    nodes = start(dict.fromkeys(("server1", "server2", "server3"), spec))
    assert all(each(nodes, lambda node: node.cri_ready(wait=20)).values())
    each(nodes, lambda node: node.write(TIMES, ""))
    tasks = [
        {"ansible.builtin.import_role": {"name": "nodemend.k8s.registries"}},
        {
            "nodemend.k8s.registries": {
                "registries": [{"name": "many.test:6002", "transport": "http"}]
            }
        },
    ]

    lab.tasks(
        nodes,
        tasks,
        vars={"nodemend_registries": [{"name": "many.test:6001", "transport": "http"}]},
    )

    outages = []
    for node in nodes.values():
        assert node.pull("many.test:6001/app:1").ok and node.pull("many.test:6002/app:1").ok
        times = [float(line) for line in node.read(TIMES).split()]
        outages += zip(times[::2], times[1::2], strict=True)
    assert len(outages) == 6
    for (_stopped, started), (next_stopped, _next_started) in itertools.pairwise(sorted(outages)):
        assert started < next_stopped
