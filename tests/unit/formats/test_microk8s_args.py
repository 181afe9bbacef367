import re
import shutil
import subprocess

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.flags import Flags
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.shell import shell_env
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.text import FormatError
from ansible_collections.nodemend.k8s.plugins.plugin_utils._runtimes.microk8s import args_file
from hypothesis import given
from hypothesis import strategies as st

from tests.unit.formats.support import damaged, given_damaged, seeded

BASH = shutil.which("bash")
needs_bash = pytest.mark.skipif(not BASH, reason="bash is not installed")
PARSERS = ["bash", "kubelite"]
ENV = """\
# HTTPS_PROXY=x
ulimit -n 65536 || true
export A=1 B='2' # c
PATH=$PATH:$KATA
if true; then
  C=3
fi
"""
# No piece can name a command, a file or a redirection, however they are joined.
INERT = [
    "--a",
    "=",
    "b",
    " ",
    "\t",
    "\n",
    "'c d'",
    '"e f"',
    '"\\"\\x"',
    "\\ ",
    "\\\\",
    "#",
    "''",
    "${SNAP}",
    "'$x'",
    "\\$",
]


def bash(script, text):
    done = subprocess.run(
        [BASH, "-c", script, "-", text],
        env={"SNAP": "/s"},
        capture_output=True,
        timeout=10,
        check=True,
    )
    return done.stdout.decode().split("\0")[:-1]


def bash_words(text):
    return bash(
        'declare -a args="($1\n)"; for word in "${args[@]}"; do printf "%s\\0" "$word"; done', text
    )


def expanded(word):
    return re.sub(r"\$\$|\$\{SNAP\}", lambda match: "$" if match[0] == "$$" else "/s", word)


def test_flag_spellings():
    flags = Flags(
        ["--a_b=1", "--a-b", "2", "--bare", "-H", "fd://", "--n", "-1", "--on", "x", "--", "--z"],
        {"on"},
    )
    assert flags.as_dict() == {
        "a-b": ["1", "2"],
        "bare": [None],
        "H": ["fd://"],
        "n": ["-1"],
        "on": [None],
    }
    assert (flags.get("--a_b"), flags.get("bare"), flags.get("z")) == ("2", "true", None)
    assert flags.positionals == ["x", "--", "--z"]


def test_the_parsers_differ():
    text = '# c\n--a="b c"  --d # e\n'
    assert args_file.read(text, "bash").words == ["--a=b c", "--d"]
    assert args_file.read(text, "kubelite").words == ["--a=b", "c", "", "--d", "#", "e"]


@pytest.mark.parametrize("parser", PARSERS)
@pytest.mark.parametrize(
    ("text", "flags", "absent", "expected"),
    [
        ("--address ${SNAP}/a\n", {"address": "${SNAP}/b"}, [], "--address ${SNAP}/b\n"),
        ("--v=1\n# c\n--v=2\n", {"v": "3"}, [], "# c\n--v=3\n"),
        ("--a=1 --b 2 --c\n--d 1\n", {}, ["b", "d"], "--a=1 --c\n"),
        ("--a=1 --b\n", {}, ["b"], "--a=1\n"),
        ('--a_b="1"\n', {"a-b": "2"}, [], '--a_b="2"\n'),
        ("--a=1", {"e": "m<1", "f": None}, [], '--a=1\n--e="m<1"\n--f\n'),
        ("--d=1\n--z\n", {"d": ["1", "2"]}, [], "--d=1\n--d=2\n--z\n"),
        ("--a='1'", {"a": "1"}, ["b"], "--a='1'"),
    ],
)
def test_edit(parser, text, flags, absent, expected):
    assert args_file.edit(text, parser, flags, absent) == expected


def test_other_line_ends():
    with pytest.raises(FormatError, match="carriage return alone"):
        args_file.read("--a=1\r--b\r", "kubelite")
    assert args_file.edit("--a=1\r\n--b\r\n", "kubelite", {"c": "2"}, ["a"]) == "--b\r\n--c=2\r\n"
    with pytest.raises(FormatError, match=r"line 1: .*Unix line ends"):
        args_file.read("--a=1\r\n", "bash")


@pytest.mark.parametrize(
    ("parser", "value", "cause"),
    [
        ("bash", "$(x)", "run a command"),
        ("bash", "`x`", "run a command"),
        ("bash", "/etc/*", "pattern"),
        ("bash", "pa$word", "would expand"),
        ("bash", "a\n--b", "line break"),
        ("bash", 3.1, "not text"),
        ("kubelite", "a b", "space"),
        ("kubelite", "a$$", "always expands"),
    ],
)
def test_refused_values(parser, value, cause):
    with pytest.raises(FormatError, match=cause):
        args_file.edit("", parser, {"a": value})


@needs_bash
@seeded
@given(st.lists(st.sampled_from(INERT), max_size=14).map(lambda pieces: "".join(pieces) + "\n"))
def test_reading_agrees_with_bash(text):
    assert [expanded(word) for word in args_file.read(text, "bash").words] == bash_words(text)


@needs_bash
@seeded
@given(st.lists(st.sampled_from([*"1 '\"\\#~{,}[]!é", "$$", "${SNAP}"]), max_size=6).map("".join))
def test_bash_gets_the_value_that_was_set(value):
    result = args_file.edit("--a x # c\n--k=1\n", "bash", {"a": f"1{value}", "b": value})
    assert bash_words(result) == ["--a", expanded(f"1{value}"), "--k=1", expanded(f"--b={value}")]
    assert args_file.edit(result, "bash", {"a": f"1{value}", "b": value}) == result


@given_damaged(damaged('--a="b c" --d ${SNAP}/e # f\n--g\n'), st.sampled_from(PARSERS))
def test_damaged_args_are_refused_or_edited_rightly(text, parser):
    try:
        result = args_file.edit(text, parser, {"d": "1"}, ["g"])
    except FormatError:
        return False
    flags = args_file.read(result, parser)
    assert (flags.get("d"), "g" in flags) == ("1", False)
    return result != text


@pytest.mark.parametrize(
    ("variables", "absent", "expected"),
    [
        ({"B": "2"}, ["HTTPS_PROXY"], ENV),
        ({"A": "x y"}, [], ENV.replace("A=1", "A='x y'")),
        ({"C": "4"}, [], ENV + "C=4\n"),
        ({}, ["A"], ENV.replace("A=1 ", "")),
        (
            {},
            ["A", "B", "PATH"],
            ENV.replace("export A=1 B='2' ", "").replace("PATH=$PATH:$KATA\n", ""),
        ),
    ],
)
def test_env_edit(variables, absent, expected):
    assert shell_env.edit(ENV, variables, absent) == expected


def test_env_conditional_variable_is_not_removed():
    with pytest.raises(FormatError, match="line 6: C is set inside a condition"):
        shell_env.edit(ENV, {}, ["C"])


@needs_bash
@seeded
@given(st.text("1 '\"\\#~${}é", max_size=8))
def test_bash_gets_the_variable_that_was_set(value):
    result = shell_env.edit("A=1 # c\nK=2", {"A": value, "B": value})
    assert bash('eval "$1"; printf "%s\\0" "$A" "$B" "$K"', result) == [value, value, "2"]
    assert shell_env.edit(result, {"A": value, "B": value}) == result


@given_damaged(damaged(ENV))
def test_damaged_env_is_refused_or_edited_rightly(text):
    try:
        result = shell_env.edit(text, {"A": "x"}, ["B"])
    except FormatError:
        return False
    variables = shell_env.read(result)
    assert (variables["A"], "B" in variables) == ("x", False)
    return result != text
