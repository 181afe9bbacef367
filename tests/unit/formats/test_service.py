import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.flags import (
    canonical,
    values_of,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.systemd import (
    env_file,
    service_command,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.systemd.service_editor import (
    edit_flags,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.text import FormatError
from hypothesis import given
from hypothesis import strategies as st

from tests.unit.formats.support import damaged, given_damaged, seeded
from tests.unit.formats.unit_strategies import FLAG_NAMES, layouts, wanted_flags

LOCAL = "/etc/systemd/system/kubelet.service"
VENDOR = "/usr/lib/systemd/system/kubelet.service"
OURS = "/etc/systemd/system/kubelet.service.d/zz-nodemend.conf"
DEFAULTS = "/etc/default/kubelet"
GENERATED = "/var/lib/kubelet/kubeadm-flags.env"
KUBEADM = f"""\
[Service]
Environment="CONFIG=--config=/c --v=1"
EnvironmentFile=-{GENERATED}
EnvironmentFile=-{DEFAULTS}
ExecStart=/k $CONFIG $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
"""
BY_HAND = "[Service]\nExecStart=/k \\\n  --a=1 \\\n# why\n  --b 2 \\\n  --c=3\nRestart=always\n"


def read(settings, env=None):
    return service_command.read([(LOCAL, f"[Service]\n{settings}\n")], (env or {}).get)


def applied(units, env, edit):
    texts = {path: edit.files.get(path, text) for path, text in units}
    if OURS in edit.files:
        texts[OURS] = edit.files[OURS]
    return list(texts.items()), env | edit.files


@pytest.mark.parametrize(
    ("settings", "argv"),
    [
        (
            "Environment=\"A=x 'y z'\"\nExecStart=/k $A ${A} a$A $U ${U}",
            ["/k", "x", "y z", "x 'y z'", "a$A", ""],
        ),
        (
            'ExecStart=/k $$A 1%% %H a\\sb \\; "it\'s" a\\.b #c',
            ["/k", "$A", "1%", "%H", "a b", ";", "it's", "a\\.b", "#c"],
        ),
        ("ExecStart=/old\nExecStart=\nExecStart=-@/k name a", ["name", "a"]),
        ("Environment=A=1\nExecStart=:/k $A $$", ["/k", "$A", "$$"]),
        (
            "Environment=A=1\nEnvironment=\nEnvironment=B=2 C=3\n"
            "UnsetEnvironment=C\nExecStart=/k $A $B $C",
            ["/k", "2"],
        ),
        ("ExecStart=/k a \\\n\nb\n[Install]\nExecStart=/other", ["/k", "a"]),
    ],
)
def test_argv(settings, argv):
    assert read(settings).argv == argv


def test_env_file_syntax():
    text = (
        '# c\nA = x  y \nB="1\\\n2 \\" \\n" \'3\'\nexport C=1\n'
        "D=a\"b\" # c\r\nE='\\'\nF=\nG=a\\ \\\nb"
    )
    assert {name: value.text for name, value, _line in env_file.parse(text)} == {
        "A": "x  y",
        "B": '12 " \\n3',
        "D": 'a"b" # c',
        "E": "\\",
        "F": "",
        "G": "a b",
    }


def test_the_last_file_beats_environment_and_words_know_their_line():
    env = {"/a": "A=--v=1", "/b": '\nA="--x \\\n--v=2"'}
    service = read(
        "EnvironmentFile=/a\nEnvironmentFile=-/b\nEnvironment=A=--v=3\nExecStart=/k \\\n --y $A",
        env,
    )
    assert service.argv == ["/k", "--y", "--x", "--v=2"]
    assert (service.source_of("v"), service.source_of("y")) == (("/b", 3, "A"), (LOCAL, 6, None))


@pytest.mark.parametrize("after", [" ", " #why", "#why"])
def test_a_broken_continuation_is_reported_and_left_alone(after):
    text = f"[Service]\nExecStart=/k \\\n --a=1 \\{after}\n --b=2 \\\n --c\nRestart=always\n"
    service = service_command.read([(LOCAL, text)], {}.get)
    assert [(path, broken.line, broken.dropped_flags) for path, broken in service.broken] == [
        (LOCAL, 3, ["--b", "--c"])
    ]
    assert "b" not in service.flags()
    with pytest.raises(FormatError, match=r"line 3: .*drops --b, --c"):
        edit_flags([(LOCAL, text)], {}.get, OURS, {"v": "1"})


@pytest.mark.parametrize(
    ("env", "flags", "files", "reload"),
    [
        ({}, {"n": "1"}, {DEFAULTS: "KUBELET_EXTRA_ARGS=--n=1\n"}, False),
        (
            {DEFAULTS: "KUBELET_EXTRA_ARGS=--a"},
            {"n": "1"},
            {DEFAULTS: 'KUBELET_EXTRA_ARGS="--a --n=1"'},
            False,
        ),
        (
            {GENERATED: 'KUBELET_KUBEADM_ARGS="--p=1"\n'},
            {"p": "2"},
            {GENERATED: 'KUBELET_KUBEADM_ARGS="--p=2"\n'},
            False,
        ),
        ({}, {"v": "2"}, {OURS: '[Service]\nEnvironment="CONFIG=--config=/c --v=2"\n'}, True),
        ({}, {"v": "1"}, {}, False),
    ],
)
def test_kubeadm(env, flags, files, reload):
    assert edit_flags([(VENDOR, KUBEADM)], env.get, OURS, flags) == (files, reload)


@pytest.mark.parametrize(
    ("flags", "absent", "old", "new"),
    [
        ({"n": "a $b%;"}, [], "--c=3", '--c=3 \\\n  "--n=a $$b%%;"'),
        ({"b": "9"}, [], "--b 2", "--b 9"),
        ({}, ["b"], "  --b 2 \\\n", ""),
        ({}, ["c"], " \\\n  --c=3", ""),
    ],
)
def test_a_hand_written_unit_keeps_its_style(flags, absent, old, new):
    assert edit_flags([(LOCAL, BY_HAND)], {}.get, OURS, flags, absent) == (
        {LOCAL: BY_HAND.replace(old, new)},
        True,
    )


def test_a_comment_that_systemd_versions_read_differently_is_refused():
    with pytest.raises(FormatError, match="line 1: a comment ends with a backslash"):
        edit_flags(
            [(VENDOR, KUBEADM)], {DEFAULTS: "# old \\\nKUBELET_EXTRA_ARGS=\n"}.get, OURS, {"n": "1"}
        )


def test_kubespray():
    unit = (
        "[Service]\nEnvironmentFile=-/etc/k.env\n"
        "ExecStart=/k \\\n\t$KUBELET_ARGS \\\n\t$KUBELET_CLOUDPROVIDER\n"
    )
    text = 'KUBELET_ARGS="--a=1 \\\n--b=2 \\\n "\nKUBELET_CLOUDPROVIDER=""\n'
    edit = edit_flags([(LOCAL, unit)], {"/etc/k.env": text}.get, OURS, {"n": "3"}, ["a"])
    assert edit.files == {
        "/etc/k.env": 'KUBELET_ARGS="--b=2 \\\n--n=3 \\\n "\nKUBELET_CLOUDPROVIDER=""\n'
    }


def test_a_vendor_command_is_overridden_once():
    units = [(VENDOR, "[Service]\nExecStart=/usr/bin/dockerd -H fd:// --name=%H\n")]
    units, _ = applied(units, {}, edit_flags(units, {}.get, OURS, {"a": "1"}))
    assert edit_flags(units, {}.get, OURS, {"a": "2"}).files == {
        OURS: "[Service]\nExecStart=\nExecStart=/usr/bin/dockerd -H fd:// --name=%H --a=2\n"
    }


@pytest.mark.parametrize(
    ("units", "cause"),
    [
        ([(LOCAL, "[Service]\nExecStart=/bin/sh -c 'k'\n")], "shell"),
        ([(LOCAL, "[Service]\n")], "exactly one"),
        ([(LOCAL, "[Service]\nExecStart=/k 'a\n")], "line 2: a quote"),
        ([(VENDOR, ""), (f"{VENDOR}.d/zzz.conf", "[Service]\nExecStart=/k\n")], "sorts after"),
    ],
)
def test_refusals(units, cause):
    with pytest.raises(FormatError, match=cause):
        edit_flags(units, {}.get, OURS, {"v": "1"})


@seeded
@given(layouts(), wanted_flags, st.sets(st.sampled_from(FLAG_NAMES)))
def test_any_edit_reads_back_spares_vendor_files_and_settles(layout, flags, absent):
    absent -= set(flags)
    intent = service_command.read(layout.units, layout.env_files.get).flags().as_dict()
    for name, value in flags.items():
        intent[canonical(name)] = values_of(value)
    for name in absent:
        intent[canonical(name)] = []
    edit = edit_flags(layout.units, layout.env_files.get, OURS, flags, absent)
    units, env = applied(*layout, edit)
    assert service_command.read(units, env.get).flags().as_dict() == {
        name: values for name, values in intent.items() if values
    }
    assert not [path for path in edit.files if path.startswith(("/usr", "/run"))]
    for path, text in [*layout.units, *layout.env_files.items()]:
        assert edit.files.get(path, text).count("# note") == text.count("# note")
    assert edit_flags(units, env.get, OURS, flags, absent) == ({}, False)


@given_damaged(
    damaged(KUBEADM) | damaged(BY_HAND), damaged('KUBELET_EXTRA_ARGS="--a=1 \\\n--v 2"\n')
)
def test_damaged_files_are_refused_or_edited_rightly(unit, defaults):
    units = [(LOCAL, unit)]
    env = {DEFAULTS: defaults}
    try:
        edit = edit_flags(units, env.get, OURS, {"v": "3"}, ["a"])
    except FormatError:
        return False
    units, env = applied(units, env, edit)
    flags = service_command.read(units, env.get).flags()
    assert (flags.get("v"), "a" in flags) == ("3", False)
    return bool(edit.files)
