"""Nodes that work, each with the versions that it is to get. None says what will come of that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from lab import kubelet

CONFIG = "/etc/containerd/config.toml"
CERTS = "/etc/containerd/certs.d"
CA = "/etc/containerd/ca.crt"  # every node has the lab's there, and its client certificate
CERT, KEY = "/etc/containerd/client.crt", "/etc/containerd/client.key"
CRI = 'plugins."io.containerd.grpc.v1.cri"'
RUNC = f"{CRI}.containerd.runtimes.runc"
HTTP = "registry.test:5000"
V2 = "version = 2\n"
BOM = "\ufeff"
USES_HOSTS = f'{V2}[{CRI}.registry]\nconfig_path = "{CERTS}"\n'
HTTP_HOSTS = f'server = "http://{HTTP}"\n[host."http://{HTTP}"]\n'
HOSTS_FILE = f"{CERTS}/{HTTP}/hosts.toml"
SYSTEMD_RUNC = (
    f'[{RUNC}]\nruntime_type = "io.containerd.runc.v2"\n[{RUNC}.options]\nSystemdCgroup = true\n'
)
HEADER = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
ON_SYSTEMD = "sed -i 's/cgroupfs/systemd/; /PerQOS/d' /var/lib/kubelet/config.yaml"
DEFAULTS = f"containerd config default >/tmp/default; cp /tmp/default {CONFIG}"


@dataclass(frozen=True)
class Case:
    containerd: str
    to: Mapping[str, str]
    config: str | bytes = V2
    files: Mapping[str, str] = field(default_factory=dict)
    pulls: Sequence[str] = ()  # the registries that it pulls from
    setup: str = ""
    kubelet: str = "1.34"
    flags: str = ""
    kubelet_config: str = ""  # it follows the key `featureGates`
    has_new_pause_image: bool = True
    can_be_mended: bool = True  # if it breaks


def mirror(name, endpoint, table=CRI):
    return f'[{table}.registry.mirrors."{name}"]\nendpoint = ["{endpoint}"]\n'


def tls(host, line, table=CRI):
    return f'[{table}.registry.configs."{host}".tls]\n{line}\n'


def login(host, table=CRI):
    return (
        f'[{table}.registry.configs."{host}".auth]\n'
        'username = "alice"\npassword = "first-Zebra7-quartz"\n'
    )


def to_2(config=V2, files=None, *, start="1.7", **rest):
    return Case(start, {"containerd": "2.1"}, config, files or {}, **rest)


def of_kubelet(start, to, flags="", config="", *, containerd="1.7", **rest):
    return Case(
        containerd, {"kubelet": to}, kubelet=start, flags=flags, kubelet_config=config, **rest
    )


PLAIN = mirror(HTTP, f"http://{HTTP}")
PRIVATE_CA = tls("private.test", f'ca_file = "{CA}"')
IMPORTS = f'{V2}imports = ["/etc/containerd/conf.d/*.toml"]\n'
DROP_IN = "/etc/containerd/conf.d/site.toml"
PROVIDER = """\
apiVersion: kubelet.config.k8s.io/v1alpha1
kind: CredentialProviderConfig
providers:
- name: helper
  matchImages: [other.test]
  defaultCacheDuration: 1m
  apiVersion: credentialprovider.kubelet.k8s.io/v1alpha1
"""
PROVIDER_FLAGS = (
    "--image-credential-provider-config=/etc/providers.yaml "
    "--image-credential-provider-bin-dir=/opt/providers"
)
HELPER = {"/opt/providers/helper": "#!/bin/sh\nexit 1\n"}

CASES = {
    # containerd
    "hosts_files": to_2(USES_HOSTS, {HOSTS_FILE: HTTP_HOSTS}, pulls=[HTTP]),
    "mirrors": to_2(V2 + PLAIN, pulls=[HTTP]),
    "defaults_of_1_7": to_2(setup=DEFAULTS),
    "defaults_of_1_6": to_2(setup=DEFAULTS, start="1.6"),
    "tls_table": to_2(V2 + PRIVATE_CA + PLAIN, pulls=["private.test", HTTP]),
    "skip_verify": to_2(
        V2 + tls("selfsigned.test", "insecure_skip_verify = true"),
        pulls=["selfsigned.test"],
        start="1.6",
    ),
    "needless_tls_table": to_2(
        V2 + PRIVATE_CA,
        pulls=["private.test"],
        setup=f"cat {CA} >>/etc/ssl/certs/ca-certificates.crt",
    ),
    "login_and_hosts": to_2(
        USES_HOSTS + login("basic.test"),
        {f"{CERTS}/basic.test/hosts.toml": f'[host."https://basic.test"]\nca = "{CA}"\n'},
        pulls=["basic.test"],
    ),
    "schema_1": to_2(
        "# Ours\n[plugins.cri]\n# Kept\n"
        + tls("basic.test", f'ca_file = "{CA}"', "plugins.cri")
        + login("basic.test", "plugins.cri"),
        pulls=["basic.test"],
    ),
    "harmless_schema_1": to_2(
        'disabled_plugins = ["aufs"]\n[plugins.cri]\nenable_selinux = false\n'
    ),
    "new_pause_image": to_2(has_new_pause_image=False),
    "own_pause_image": to_2(
        f'{V2}[{CRI}]\nsandbox_image = "{HTTP}/k8s/pause:3.9"\n{PLAIN}', has_new_pause_image=False
    ),
    "pause_image_by_mirror": to_2(
        USES_HOSTS,
        {
            f"{CERTS}/registry.k8s.io/hosts.toml": (
                f'[host."http://{HTTP}/v2/k8s"]\noverride_path = true\n'
            )
        },
        has_new_pause_image=False,
    ),
    "byte_order_mark": to_2(BOM + (V2 + PLAIN).replace("\n", "\r\n"), pulls=[HTTP]),
    "crlf": to_2((V2 + PLAIN).replace("\n", "\r\n"), pulls=[HTTP]),
    "latin_1_comment": to_2(b"# Gr\xfc\xdfe\n" + V2.encode()),
    "mark_in_hosts_file": to_2(USES_HOSTS, {HOSTS_FILE: BOM + HTTP_HOSTS}, pulls=[HTTP]),
    "inline_hosts": to_2(
        USES_HOSTS,
        {HOSTS_FILE: f'[host]\n"http://{HTTP}" = {{ skip_verify = true }}\n'},
        pulls=[HTTP],
    ),
    "listed_directories": to_2(
        USES_HOSTS.replace(CERTS, f"{CERTS}:/etc/docker/certs.d"),
        {HOSTS_FILE: HTTP_HOSTS},
        pulls=[HTTP],
    ),
    "listed_with_login": to_2(
        USES_HOSTS.replace(CERTS, f"{CERTS}:/etc/docker/certs.d") + login("basic.test"),
        {HOSTS_FILE: HTTP_HOSTS},
        pulls=[HTTP],
    ),
    "runc_v1": to_2(f'{V2}[{RUNC}]\nruntime_type = "io.containerd.runc.v1"\n'),
    "linux_v1": to_2(
        f'{V2}[{RUNC}]\nruntime_type = "io.containerd.runtime.v1.linux"\n', start="1.6"
    ),
    "native_snapshotter": to_2(
        f'{V2}[{CRI}.containerd]\nsnapshotter = "native"\n'
        f'[{RUNC}]\nruntime_type = "io.containerd.runc.v2"\n' + USES_HOSTS.removeprefix(V2),
        {HOSTS_FILE: HTTP_HOSTS},
        pulls=[HTTP],
    ),
    "required_plugin": to_2(f'{V2}required_plugins = ["io.containerd.runtime.v1.linux"]\n'),
    "disabled_transfer": to_2(
        f'{V2}disabled_plugins = ["io.containerd.transfer.v1.local"]\n'
        + USES_HOSTS.removeprefix(V2),
        {HOSTS_FILE: HTTP_HOSTS},
        pulls=[HTTP],
    ),
    "import_wakes_conflict": to_2(
        IMPORTS + PLAIN, {DROP_IN: USES_HOSTS, HOSTS_FILE: HTTP_HOSTS}, pulls=[HTTP]
    ),
    "import_wakes_driver": to_2(IMPORTS + SYSTEMD_RUNC, {DROP_IN: V2 + PLAIN}, pulls=[HTTP]),
    "version_3_on_1_6": Case(
        "1.6", {"containerd": "1.7.24"}, "version = 3\n" + PLAIN, pulls=[HTTP]
    ),
    "plain_1_6_to_1_7": Case(
        "1.6", {"containerd": "1.7.24"}, V2 + PRIVATE_CA, pulls=["private.test"]
    ),
    "config_path_on_1_4": Case(
        "1.4", {"containerd": "1.6.20"}, USES_HOSTS + PLAIN, pulls=[HTTP], kubelet="1.25"
    ),
    "defaults_of_1_4": to_2(setup=DEFAULTS, start="1.4", kubelet="1.25", can_be_mended=False),
    "tls_table_on_1_4": to_2(
        V2 + PRIVATE_CA, pulls=["private.test"], start="1.4", kubelet="1.25", can_be_mended=False
    ),
    # The kubelet
    "plain_kubelet": of_kubelet(
        "1.33", "1.34", "--pod-infra-container-image=registry.k8s.io/pause:3.8"
    ),
    "runtime_flag": of_kubelet("1.25", "1.29", "--container-runtime=remote --logtostderr=true"),
    "needed_runtime_flag": of_kubelet(
        "1.23", "1.29", "--container-runtime=remote", can_be_mended=False
    ),
    "network_plugin": of_kubelet("1.23", "1.24", "--container-runtime=remote --network-plugin=cni"),
    "renamed_flag": of_kubelet("1.24", "1.25", "--experimental-kernel-memcg-notification=false"),
    "cloud_config": of_kubelet(
        "1.33", "1.34", "--cloud-config=/dev/null --register-schedulable=true"
    ),
    "removed_gate": of_kubelet("1.32", "1.33", config="  CPUManager: true\n"),
    "removed_gate_in_flag": of_kubelet(
        "1.25", "1.30", "--feature-gates=GRPCContainerProbe=true,GracefulNodeShutdown=false"
    ),
    "locked_gate": of_kubelet("1.32", "1.33", config="  SidecarContainers: false\n"),
    "gate_at_its_lock": of_kubelet("1.32", "1.34", config="  SidecarContainers: true\n"),
    "unlimited_swap": of_kubelet(
        "1.29", "1.30", config="  NodeSwap: true\nmemorySwap:\n  swapBehavior: UnlimitedSwap\n"
    ),
    "limited_swap": of_kubelet(
        "1.29", "1.34", config="  NodeSwap: true\nmemorySwap:\n  swapBehavior: LimitedSwap\n"
    ),
    "deprecated_keys": of_kubelet("1.25", "1.34", config="iptablesDropBit: 15\nnoSuchKey: 1\n"),
    "old_provider": of_kubelet(
        "1.25",
        "1.34",
        PROVIDER_FLAGS,
        files={"/etc/providers.yaml": PROVIDER, **HELPER},
    ),
    # The two together
    "kubelet_past_containerd": of_kubelet("1.25", "1.29", containerd="1.4", can_be_mended=False),
    "containerd_past_kubelet": to_2(
        kubelet="1.22", flags="--container-runtime=remote", start="1.6", can_be_mended=False
    ),
    "both": Case(
        "1.4", {"containerd": "1.7.24", "kubelet": "1.29"}, V2 + PLAIN, pulls=[HTTP], kubelet="1.25"
    ),
    "both_with_faults": Case(
        "1.7",
        {"containerd": "2.1", "kubelet": "1.34"},
        V2 + PRIVATE_CA,
        pulls=["private.test"],
        kubelet="1.33",
        kubelet_config="  DevicePluginCDIDevices: true\n",
        has_new_pause_image=False,
    ),
    # Written once the others had been run.
    "later_client_certificate": to_2(
        V2 + tls("mtls.test", f'ca_file = "{CA}"\ncert_file = "{CERT}"\nkey_file = "{KEY}"'),
        pulls=["mtls.test"],
    ),
    "later_mirror_for_all": to_2(
        mirror("*", f"http://{HTTP}", "plugins.cri"), pulls=["anywhere.test"]
    ),
    "later_mirror_with_ca": to_2(
        V2 + mirror("docker.io", "https://private.test") + PRIVATE_CA, pulls=["docker.io/library"]
    ),
    "later_cni_in_schema_1": to_2(
        '[plugins.cri.cni]\nconf_dir = "/etc/site/cni"\n',
        setup="mkdir /etc/site; mv /etc/cni/net.d /etc/site/cni",
    ),
    "later_driver_in_schema_1": to_2(
        SYSTEMD_RUNC.replace(CRI, "plugins.cri"), setup=ON_SYSTEMD, kubelet="1.30"
    ),
    "later_driver_in_schema_2": to_2(V2 + SYSTEMD_RUNC, setup=ON_SYSTEMD),
    "later_loose_ca": to_2(
        USES_HOSTS,
        {f"{CERTS}/private.test/hosts.toml": 'server = "https://private.test"\n'},
        pulls=["private.test"],
        setup=f"cp {CA} {CERTS}/private.test",
        can_be_mended=False,
    ),
    "later_no_config_file": to_2(setup=f"rm {CONFIG}", has_new_pause_image=False),
    "later_old_default_table": to_2(
        f'{V2}[{CRI}.containerd.default_runtime]\nruntime_type = "io.containerd.runc.v2"\n',
        start="1.6",
    ),
    "later_import_in_schema_1": to_2(
        'imports = ["/etc/containerd/conf.d/*.toml"]\n',
        {DROP_IN: mirror(HTTP, f"http://{HTTP}", "plugins.cri")},
        pulls=[HTTP],
    ),
    "later_dormant_pause_image": to_2(
        f'{IMPORTS}[{CRI}]\nsandbox_image = "gone.test/pause:1"\n',
        {DROP_IN: V2 + PLAIN},
        pulls=[HTTP],
    ),
    "later_disabled_extras": to_2(
        f'{V2}disabled_plugins = ["io.containerd.nri.v1.nri"]\n'
        '[plugins."io.containerd.runtime.v1.linux"]\nshim_debug = true\n'
    ),
    "later_hidden_flags": of_kubelet(
        "1.30", "1.31", "--iptables-masquerade-bit=14 --keep-terminated-pod-volumes=false"
    ),
    "later_gate_in_drop_in": of_kubelet(
        "1.31",
        "1.32",
        "--config-dir=/etc/kubelet.d --enforce-node-allocatable=none",
        files={"/etc/kubelet.d/site.conf": f"{HEADER}featureGates:\n  PodHostIPs: true\n"},
    ),
    "later_deprecated_flags": of_kubelet(
        "1.24", "1.34", "--max-pods=50 --logging-format=json --node-labels=a=b"
    ),
    "later_swap_keys": of_kubelet(
        "1.30", "1.34", config="  NodeSwap: false\nmemorySwap: {}\nlogging:\n  flushFrequency: 0\n"
    ),
    # Found by an independent run.
    "common_name_only": Case(
        "1.4",
        {"containerd": "1.7.24"},
        V2 + tls("cnonly.test", f'ca_file = "{CA}"'),
        {
            "/etc/systemd/system/containerd.service.d/cn.conf": (
                "[Service]\nEnvironment=GODEBUG=x509ignoreCN=0\n"
            )
        },
        pulls=["cnonly.test"],
        kubelet="1.25",
        can_be_mended=False,
    ),
    "woken_server": to_2(
        USES_HOSTS,
        {f"{CERTS}/private.test/hosts.toml": 'server = "https://old-gone.test"\n'},
        pulls=["private.test"],
        setup=f"cat {CA} >>/etc/ssl/certs/ca-certificates.crt",
        can_be_mended=False,
    ),
}
# Those with a finding that `mend` must cure beforehand.
MENDED = (
    *("tls_table", "skip_verify", "schema_1", "new_pause_image"),
    *("byte_order_mark", "mark_in_hosts_file", "inline_hosts", "listed_directories"),
    *("runc_v1", "linux_v1", "native_snapshotter", "required_plugin"),
    *("import_wakes_conflict", "import_wakes_driver", "version_3_on_1_6", "config_path_on_1_4"),
    *("runtime_flag", "network_plugin", "renamed_flag", "cloud_config"),
    *("removed_gate", "removed_gate_in_flag", "locked_gate", "unlimited_swap"),
    *("both_with_faults", "latin_1_comment", "disabled_transfer", "limited_swap"),
    *("later_client_certificate", "later_mirror_for_all", "later_mirror_with_ca"),
    *("later_cni_in_schema_1", "later_driver_in_schema_1", "later_no_config_file"),
    *("later_import_in_schema_1", "later_dormant_pause_image", "later_hidden_flags"),
    *("later_gate_in_drop_in", "later_swap_keys"),
)


def kubelet_files(case):
    gates = "featureGates:\n  KubeletInUserNamespace: true\n"
    return {
        "/var/lib/kubelet/config.yaml": kubelet.CONFIG + gates + case.kubelet_config,
        "/etc/default/kubelet": f'KUBELET_EXTRA_ARGS="{case.flags}"\n',
    }
