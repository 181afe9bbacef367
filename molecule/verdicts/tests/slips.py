"""Registry settings as people write them: mostly right, with a few slips drawn from a seed."""

import json
from dataclasses import dataclass, field

from lab import registry

CRI = 'plugins."io.containerd.grpc.v1.cri"'
CONFIG = "/etc/containerd/config.toml"
CERTS = "/etc/containerd/certs.d"
DOCKER_CERTS = "/etc/docker/certs.d"
DAEMON_JSON = "/etc/docker/daemon.json"
SITE_CA = "/etc/site/ca.crt"
OTHER_CA = "/etc/site/other-ca.crt"
USES_HOSTS = f'version = 2\n[{CRI}.registry]\nconfig_path = "{CERTS}"\n'

WORKING_MIRRORS = ("http://registry.test:5000", "https://private.test")
PREFIXED_MIRRORS = ("http://mirror.test:5001/v2/hub", "https://mirror.test/v2/hub")
USELESS_MIRRORS = ("http://down.test:5999", "http://empty.test:5002", "http://failing.test:5017")


@dataclass
class Case:
    """One registry. It speaks `http` or `https`, or is `gone` and can be had only by a mirror."""

    name: str
    kind: str
    files: dict = field(default_factory=dict)
    lines: list = field(default_factory=list)  # its part of a file that all cases share

    @property
    def image(self):
        return f"{self.name}/app:1"

    @property
    def url(self):
        return f"{'http' if self.kind == 'http' else 'https'}://{self.name}"

    def __str__(self):
        files = [
            f"--- {path}\n{text if 'CERTIFICATE' not in str(text) else '(a certificate)'}"
            for path, text in self.files.items()
        ]
        return "\n".join([f"{self.name} ({self.kind})", *self.lines, *files])


def new_cases(random, count, kinds):
    names = {
        "http": registry.MANY,
        "https": registry.MANY_TLS,
        "gone": [f"gone{number}.test" for number in range(count)],
    }
    chosen = random.choices(kinds, k=count)
    return [Case(names[kind][number], kind) for number, kind in enumerate(chosen)]


def mostly(random, right, *slips, rate=0.2):
    return random.choice(slips) if random.random() < rate else right


def spelt(random, url):
    scheme, _, address = url.partition("://")
    other_scheme = "https" if scheme == "http" else "http"
    slips = [address, f"{url}/", f"{url}/v2", f"{url}/v2/", f"{other_scheme}://{address}"]
    slips += [f"{scheme.upper()}://{address}", f"{url}/app", f"{url} ", f"{scheme}:/{address}"]
    return mostly(random, url, *slips, rate=0.3)


def urls_for(random, case):
    """Return the endpoints that its author meant to list."""
    urls = random.sample(USELESS_MIRRORS, mostly(random, 0, 1, 2))
    if case.kind == "gone" or random.random() < 0.15:
        urls.append(random.choice(WORKING_MIRRORS + PREFIXED_MIRRORS))
    if case.kind != "gone":
        urls.append(case.url)
    return urls


# hosts.toml


def hosts_files(random, count):
    cases = new_cases(random, count, ("http", "http", "https", "https", "gone"))
    for case in cases:
        _write_hosts(random, case)
    return cases, {CONFIG: USES_HOSTS}


def _write_hosts(random, case):
    host, _, port = case.name.partition(":")
    spellings = (
        [f"{host}_{port}_", f"{host}_{port}", case.name.upper()] if port else [f"{host}:443"]
    )
    directory = f"{CERTS}/{mostly(random, case.name, *spellings, rate=0.12)}"
    urls = urls_for(random, case)

    top = []
    if random.random() < 0.6:
        top.append(
            f'{mostly(random, "server", "Server", "url", rate=0.1)} = "{spelt(random, case.url)}"'
        )
        if random.random() < 0.3:
            top += _host_fields(random, case.url)
            urls = [url for url in urls if url != case.url]
    tables = []
    style = mostly(random, "table", "inline", "dotted", "plural", "array", "capital", "single")
    if style == "inline" or (not urls and random.random() < 0.5):
        tables.append("[host]")
    for url in urls:
        tables += _host_table(style, spelt(random, url), _host_fields(random, url))
    lines = mostly(random, top + tables, tables + top, top + tables + tables, [], rate=0.1)

    text = "\n".join(lines) + "\n"
    saved = [
        "\ufeff" + text,
        text.replace("\n", "\r\n"),
        text.replace('"', "\u201d"),
        text + "EOF\n",
    ]
    name = mostly(random, "hosts.toml", "host.toml", "hosts.toml.txt", rate=0.05)
    case.files[f"{directory}/{name}"] = mostly(random, text, *saved, rate=0.1)
    if random.random() < 0.6:
        case.files[f"{directory}/ca.crt"] = registry.CA.read_text()


def _host_table(style, url, fields):
    if style == "inline":
        return [f'"{url}" = {{ {", ".join(fields)} }}']
    if style == "dotted":
        return [f'host."{url}".{line}' for line in fields]
    headers = {
        "table": f'[host."{url}"]',
        "plural": f'[hosts."{url}"]',
        "array": f'[[host."{url}"]]',
        "capital": f'[Host."{url}"]',
        "single": f"[host.'{url}']",
    }
    return [headers[style], *(f"  {line}" for line in fields)]


def _host_fields(random, url):
    fields = []
    if random.random() < 0.7:
        slips = ['["pull"]', '["resolve"]', '["push"]', '"pull"', '["Pull", "Resolve"]', "[]"]
        slips += ['["pull", "resolve", "fetch"]', '["pull,resolve"]', '["pull", "resolve", "push"]']
        value = mostly(random, '["pull", "resolve"]', *slips, rate=0.25)
        fields.append(
            f"{mostly(random, 'capabilities', 'capability', 'Capabilities', rate=0.1)} = {value}"
        )
    if url.startswith("https") or random.random() < 0.3:
        right = random.choice([f'ca = "{SITE_CA}"', 'ca = "ca.crt"', "skip_verify = true"])
        slips = [f'ca = ["{OTHER_CA}", "{SITE_CA}"]', f'ca = "{OTHER_CA}"', 'ca = "/no/such.crt"']
        slips += [f'ca_file = "{SITE_CA}"', 'ca = ""', 'ca = "/etc/site"', f'CA = "{SITE_CA}"']
        slips += ['skip_verify = "true"', "insecure_skip_verify = true", "skip_verify = false"]
        slips += ["skip_verify = True", "Skip_Verify = true", 'ca = "/etc/hostname"', "ca = true"]
        slips += [f'client = "{SITE_CA}"', "ca = []"]
        fields.append(mostly(random, right, *slips, rate=0.35))
    if "/v2/" in url:
        fields += mostly(random, ["override_path = true"], [], ['override_path = "true"'], rate=0.3)
    extras = [
        "override_path = true",
        "plain_http = true",
        'dial_timeout = "1s"',
        "dial_timeout = 5",
    ]
    extras += ['username = "alice"', 'header = { X-Site = "a" }', "header = { X-Site = 1 }"]
    extra = mostly(random, None, *extras, rate=0.15)
    if extra and not any(line.split()[0] == extra.split()[0] for line in fields):
        fields.append(extra)
    return fields


# The legacy tables of config.toml. A slip that stops the daemon would hide all the others.


def legacy_tables(random, count):
    cases = new_cases(random, count, ("http", "http", "https", "https", "gone"))
    shared = [f'[{CRI}.registry.configs."private.test".tls]', f'ca_file = "{SITE_CA}"']
    for case in cases:
        _write_tables(random, case)
    lines = [line for case in cases for line in case.lines]
    return cases, {CONFIG: "\n".join(["version = 2", *shared, *lines, ""])}


def _write_tables(random, case):
    registries = f"{CRI}.registry"
    if case.kind != "https" or random.random() < 0.5:
        key = mostly(random, f'"{case.name}"', f'"{case.url}"', f'"{case.name}/"', rate=0.15)
        table = mostly(random, "mirrors", "mirror", "Mirrors", rate=0.08)
        endpoints = json.dumps([spelt(random, url) for url in urls_for(random, case)])
        case.lines.append(f"[{registries}.{table}.{key}]")
        case.lines.append(
            f"{mostly(random, 'endpoint', 'endpoints', 'Endpoint', rate=0.12)} = {endpoints}"
        )
    if case.kind == "https" or random.random() < 0.25:
        key = mostly(random, case.name, case.url, rate=0.15)
        right = random.choice([f'ca_file = "{SITE_CA}"', "insecure_skip_verify = true"])
        slips = [f'ca_file = "{OTHER_CA}"', 'ca_file = "/no/such.crt"', f'ca = "{SITE_CA}"']
        slips += ["skip_verify = true", f'cert_file = "{SITE_CA}"', "insecure_skip_verify = false"]
        case.lines.append(f'[{registries}.configs."{key}"{mostly(random, ".tls", "", rate=0.1)}]')
        case.lines.append(mostly(random, right, *slips, rate=0.35))


# daemon.json and Docker's certs.d


def daemon_json(random, count):
    cases = new_cases(random, count, ("http", "https"))
    for case in cases:
        _write_docker_settings(random, case)
    entries = [line for case in cases for line in case.lines]
    half = len(entries) // 2
    whole = json.dumps({"insecure-registries": entries}, indent=2)
    lists = [
        f'"insecure-registries": {json.dumps(part)}' for part in (entries[:half], entries[half:])
    ]
    twice = f"{{{', '.join(lists)}}}"
    return cases, {DAEMON_JSON: random.choice([whole, whole.replace("\n", "\r\n"), twice])}


def _write_docker_settings(random, case):
    host, _, port = case.name.partition(":")
    if random.random() < (0.85 if case.kind == "http" else 0.25):
        slips = [f"http://{case.name}", f"https://{case.name}", host, case.name.upper()]
        slips += [f"{host}:{int(port) + 1000}"]
        case.lines.append(mostly(random, case.name, *slips, rate=0.4))
    if case.kind == "https" or random.random() < 0.2:
        directory = mostly(random, case.name, f"{host}_{port}_", f"{host}-{port}", rate=0.15)
        name = mostly(
            random, "ca.crt", "ca.pem", "ca.cert", "ca.key", "site.crt", "CA.CRT", rate=0.35
        )
        pem = registry.CA.read_text()
        slips = [
            registry.OTHER_CA.read_text(),
            "",
            pem.replace("\n", "\r\n"),
            pem.replace("\n", " "),
        ]
        slips += ["\ufeff" + pem, registry.OTHER_CA.read_text() + pem]
        case.files[f"{DOCKER_CERTS}/{directory}/{name}"] = mostly(random, pem, *slips, rate=0.35)
