"""Hypothesis strategies for services, for unit tests and for comparison with a real systemd."""

from typing import NamedTuple

from hypothesis import strategies as st

NAMES = ["KUBELET_ARGS", "KUBELET_EXTRA_ARGS", "OTHER"]
FLAG_NAMES = ["v", "node-ip", "node_labels", "cluster-dns"]

values = st.text("ab1 \"'\\$%;#{}`=-é", max_size=6)
wanted_flags = st.dictionaries(
    st.sampled_from([*FLAG_NAMES, "new"]),
    values | st.none() | st.lists(values, max_size=3),
    max_size=3,
)

_FLAGS = [
    "--v=2",
    "--v 4",
    "--node-ip=192.0.2.1",
    "--node_labels=a=b",
    "--cluster-dns=192.0.2.10",
    "--bare",
]
_IN_COMMAND = [
    '--q="a b"',
    "'--q=it\\'s'",
    "--q=100%%",
    "--q=$$HOME",
    "--q=a\\x41\\sb",
    "--q=a#b",
    "--q=a\\.b",
]
_IN_UNIT_VALUE = ["--q='a b'", '--q=\\"a b\\"', "--q=100%%", "--q=$HOME", "--q=a\\\\\\\\b"]
_IN_FILE_VALUE = ["--q=$HOME", "--q=100%", "--q=a#b", "--q=a\\\\\\\\b", '--q=\\"a b\\"']
_UNIT_GAPS = [" ", "\t", " \\\n  ", " \\\n# inside\n\t", " \\\n; inside \\\n  "]


class Layout(NamedTuple):
    # The unit's own file and then its drop-ins, each as (path, text).
    units: list
    # The text of each environment file, by its path.
    env_files: dict


@st.composite
def _joined(draw, words, gaps):
    pairs = draw(st.lists(st.tuples(st.sampled_from(gaps), st.sampled_from(words)), max_size=4))
    text = ""
    for gap, word in pairs:
        text += gap + word if text else word
    return text


@st.composite
def env_files(draw):
    lines = []
    for name in draw(st.lists(st.sampled_from(NAMES), max_size=3)):
        quote = draw(st.sampled_from(["", '"', "'"]))
        gaps = {"": [" ", " \\\n"], '"': [" ", " \\\n", "\n  "], "'": [" ", "\n"]}[quote]
        value = draw(_joined(_FLAGS + _IN_FILE_VALUE, gaps))
        lines.append(
            draw(
                st.sampled_from(["# note", "; note", "", "export OTHER=--ignored", "no assignment"])
            )
        )
        lines.append(f"{name}{draw(st.sampled_from(['=', ' = ']))}{quote}{value}{quote}")
    return "\n".join(lines) + draw(st.sampled_from(["\n", ""]))


@st.composite
def unit_texts(draw, executable, env_paths, with_command):
    lines = ["# note", "[Service]"]
    for name in draw(st.lists(st.sampled_from([*NAMES, None]), max_size=2)):
        value = draw(_joined(_FLAGS + _IN_UNIT_VALUE, _UNIT_GAPS))
        lines.append(f'Environment=FIRST=1 "{name}={value}"' if name else "Environment=")
    lines += [
        f"EnvironmentFile=-{path}"
        for path in draw(st.lists(st.sampled_from(env_paths), max_size=2))
    ]
    if with_command:
        references = [f"${name}" for name in NAMES] * 3 + ["--node-ip=${OTHER}"]
        arguments = draw(_joined(_FLAGS + _IN_COMMAND + references, _UNIT_GAPS))
        lines += ["ExecStart=", f"ExecStart={executable} {arguments}"]
    text = "\n".join(lines) + "\n"
    return text.replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


@st.composite
def layouts(
    draw,
    executable="/usr/bin/kubelet",
    unit="kubelet.service",
    folders=("/usr/lib/systemd/system", "/etc/systemd/system"),
    env_paths=("/etc/default/kubelet", "/var/lib/kubelet/kubeadm-flags.env", "/run/kubelet.env"),
):
    """Draw a service with one command. Some of the environment files that it names are missing."""
    folder = st.sampled_from(folders)
    units = [(f"{draw(folder)}/{unit}", draw(unit_texts(executable, env_paths, True)))]
    for number in range(draw(st.integers(0, 2))):
        text = draw(unit_texts(executable, env_paths, draw(st.booleans())))
        units.append((f"{draw(folder)}/{unit}.d/1{number}-drop-in.conf", text))
    return Layout(units, draw(st.dictionaries(st.sampled_from(env_paths), env_files())))


def _noise(*extra):
    pieces = [
        "a",
        "-b",
        "é",
        " ",
        " ",
        "\t",
        '"',
        "'",
        "\\",
        "\\\\",
        "\\\n",
        "#",
        ";",
        "=",
        "$",
        "`",
        "\\n",
        *extra,
    ]
    return st.lists(st.sampled_from(pieces), min_size=1, max_size=8).map("".join)


@st.composite
def noisy_layouts(draw, executable, unit, env_path):
    """Draw a service with stray punctuation in its environment file and in its settings."""
    filed, inline, other = NAMES
    in_file = draw(_noise("\n", "\r\n", f"\n{other}=", f"${inline}"))
    on_line = draw(_noise(f" {other}=", "\\x41", "%%"))
    in_command = draw(
        _noise(f"${filed}", f"${{{filed}}}", "${", "}", ":", "$$", "%%", "\\x41", "\\s")
    )
    text = (
        f"[Service]\nEnvironmentFile={env_path}\nEnvironment={inline}={on_line}\n\n"
        f"ExecStart={executable} ${filed} --then ${inline} --last {in_command}\n"
    )
    return Layout([(f"/etc/systemd/system/{unit}", text)], {env_path: f"{filed}={in_file}\n"})
