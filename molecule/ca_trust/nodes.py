"""Nodes whose service, a real Go program, does not trust the private CA. One has a runtime."""

from lab import Spec, each, registry, wait_for

AGENT = """\
[Service]
ExecStart=/bin/sh -c 'skopeo inspect --raw docker://private.test/app:1 && exec sleep infinity'
User=ops
RestartSec=2
{settings}
[Install]
WantedBy=multi-user.target
"""
TOUCHED = (
    "/etc/ssl/certs",
    "/usr/local/share/ca-certificates",
    "/etc/nodemend",
    "/etc/systemd/system",
)


def agent(scope, settings, files=None, units=("agent",)):
    return Spec(
        "containerd-1.6",
        files={
            "/etc/systemd/system/agent.service": AGENT.format(settings=settings),
            **(files or {}),
        },
        units=units,
        host_vars={
            "nodemend_ca": str(registry.CA),
            "nodemend_ca_service": "agent",
            "nodemend_ca_scope": scope,
        },
    )


NODES = {
    "host": agent("host", "Restart=always"),
    "service": agent("service", "Restart=always"),
    "own_roots": agent(
        "service", "EnvironmentFile=/etc/agent", {"/etc/agent": "SSL_CERT_DIR=/opt/roots\n"}
    ),
    "stopped": agent("service", "", units=()),
    "runtime": Spec(
        "containerd-1.7",
        host_vars={"nodemend_ca": str(registry.CA), "nodemend_ca_service": "containerd"},
    ),
}


def prepare(lab, nodes):
    def observe(node):
        if node.name == "runtime":
            assert (
                "certificate signed by unknown authority" in node.pull("private.test/app:1").error
            )
        elif node.name != "stopped":
            wait_for(
                lambda: "certificate signed by unknown authority" in node.journal("agent"),
                "the agent to fail",
            )
        return node.fingerprint(TOUCHED)

    return each(nodes, observe)
