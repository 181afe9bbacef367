import copy
import re

import pytest
import tomllib
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core import tables
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.text import FormatError
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.toml import toml_file
from hypothesis import given, settings
from hypothesis import strategies as st

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


def change(data, path, value):
    """Set a key, or remove it if the value is None."""
    if value is None:
        tables.discard(data, path)
    else:
        tables.put(data, path, copy.deepcopy(value))


def edited(text, path, value):
    data = toml_file.load(text)
    change(data, path, value)
    return toml_file.update(text, data)


@pytest.mark.parametrize(
    ("text", "path", "value", "expected"),
    [
        ("", ("version",), 2, "version = 2\n"),
        ("# top\n\n# about a\n[a]\n", ("version",), 2, "# top\n\nversion = 2\n# about a\n[a]\n"),
        ("[a]\n\tx  = 1 # why\n", ("a", "x"), 2, "[a]\n\tx  = 2 # why\n"),
        ("[a]\n\tx = 1\n# next\n[b]\n", ("a", "y"), "z", '[a]\n\tx = 1\n\ty = "z"\n# next\n[b]\n'),
        ("[a]\r\nx = 1", ("a", "y"), True, "[a]\r\nx = 1\r\ny = true"),
        ("[a]\nb.x = 1\n", ("a", "b", "y"), 2, "[a]\nb.x = 1\nb.y = 2\n"),
        ("a = { x = 1 }\n", ("a", "x"), 2, "a = { x = 2 }\n"),
        ("[a.b]\nx = 1\n", ("a", "y"), 2, "[a]\ny = 2\n\n[a.b]\nx = 1\n"),
        (
            "[a]\n  [a.b]\n    x = 1\n",
            ("a", "b", "c:1", "y"),
            2,
            '[a]\n  [a.b]\n    x = 1\n\n    [a.b."c:1"]\n      y = 2\n',
        ),
        (
            "x = 1\n\n[a] # head\n# inside\ny = 2 # tail\n",
            ("a",),
            None,
            "x = 1\n# head\n# inside\n# tail\n",
        ),
        ("x = [\n  'a', # one\n  'b',\n]\n", ("x",), ["a"], "x = [\n  'a', # one\n]\n"),
        ("x = 1\n", ("x",), True, "x = true\n"),
        ("", ("x",), 'a"\\\n\x1b]', 'x = "a\\"\\\\\\u000a\\u001b]"\n'),
        ('s = """\n[not.a.table]\n"""\n', ("t",), 1, 's = """\n[not.a.table]\n"""\nt = 1\n'),
    ],
)
def test_an_edit_follows_the_file(text, path, value, expected):
    assert edited(text, path, value) == expected


def test_an_ordered_table_is_renamed_in_place():
    text = '[host."https://a"] # first\n  x = 1\n[host."https://a".header]\n  h = "v"\n[host."b"]\n'
    wanted = {"host": {"http://a": {"x": 1, "header": {"h": "v"}}, "b": {}}}
    assert toml_file.update(text, wanted, ordered="host") == text.replace("https:", "http:")


@pytest.mark.parametrize("order", ["cab", "acb", "ba", "c", ""])
def test_ordered_tables_end_in_the_wanted_order(order):
    result = toml_file.update(
        "[host.a]\n# kept\nx = 1\n[host.b]\nx = 1\n",
        {"host": {key: {"x": 1} for key in order}},
        "host",
    )
    assert list(tomllib.loads(result)["host"]) == list(order)
    assert "# kept" in result


@pytest.mark.parametrize(
    ("text", "line", "reason"),
    [
        ("a = 1\npassword = hunter22\n", 2, "text needs quotes"),
        ("a = 1\nb\xa0= 2\n", 2, "no-break"),
        ("a = \u201cx\u201d\n", 1, "curly quotes"),
        ("```toml\na = 1\n```\n", 1, "code fence"),
        ("a = 1\n[plugins\n", 2, "closing bracket"),
        ("[a]\nx = 1\n[b]\n[a]\ny = 1\n[c]\n", 4, "defined twice"),
        ("[a.b]\nx = 1\nx = 2\n", 3, "defined twice"),
    ],
)
def test_an_error_names_its_line_and_quotes_nothing(text, line, reason):
    with pytest.raises(FormatError, match=reason) as caught:
        toml_file.load(text)
    assert caught.value.line == line
    assert "hunter" not in str(caught.value)


keys = st.sampled_from(["a", "b", "c.d", "e:1", "*"])
values = st.one_of(
    st.booleans(),
    st.integers(0, 9),
    st.text(max_size=5),
    st.lists(st.sampled_from("xyz#]"), max_size=3),
)
paths = st.lists(keys, min_size=1, max_size=4).map(tuple)


@st.composite
def documents(draw):
    """Draw valid TOML in mixed styles, with a numbered comment wherever one fits."""
    lines = []
    indent = draw(st.sampled_from(["", "  ", "\t"]))
    newline = draw(st.sampled_from(["\n", "\r\n"]))
    for number in range(draw(st.integers(0, 10))):
        key = ".".join(f'"{part}"' for part in draw(paths)[:2])
        forms = [
            f"[{key}]",
            f"{key} = 1",
            f'{key} = ["x", # item{number}{newline} "y"]',
            f"{key} = {{ a = 1 }}",
            "",
        ]
        line = (
            indent
            + draw(st.sampled_from(forms))
            + draw(st.sampled_from(["", f" # note{number} é"]))
        )
        try:
            tomllib.loads(newline.join([*lines, line]))
            toml_file.load(newline.join([*lines, line]))
        except (tomllib.TOMLDecodeError, FormatError):
            continue
        lines.append(line)
    return newline.join(lines) + draw(st.sampled_from(["", newline]))


def assert_edit_is_clean(text, changes):
    wanted = toml_file.load(text)
    for path, value in changes:
        change(wanted, path, value)
    result = toml_file.update(text, wanted)
    assert dict(tables.leaves(tomllib.loads(result))) == dict(tables.leaves(wanted))
    assert toml_file.update(result, toml_file.load(result)) == result
    if "\r\n" in text:
        assert not re.search(r"(?<!\r)\n", result)
    return result


@seeded
@given(documents(), st.lists(st.tuples(paths, st.none() | values), min_size=1, max_size=3))
def test_any_edit_keeps_all_other_data_and_every_comment(text, changes):
    result = assert_edit_is_clean(text, changes)
    assert sorted(re.findall(r"# (?:note|item)\d+", result)) == sorted(
        re.findall(r"# (?:note|item)\d+", text)
    )


@seeded
@given(st.text(alphabet="[]{}=\"'.,#\\\n ab1", max_size=30))
def test_any_text_loads_or_gets_a_format_error(text):
    try:
        assert isinstance(toml_file.load(text), dict)
    except FormatError as error:
        assert error.reason
        with pytest.raises(tomllib.TOMLDecodeError):
            tomllib.loads(text)


def test_a_file_may_go_back_to_an_array_of_tables():
    text = '[[host."c.d"]]\n[other]\n[host."c.d".a]\n'
    assert toml_file.load(text) == tomllib.loads(text)


@pytest.mark.parametrize(
    ("before", "wanted", "after"),
    [
        ('["a"]', ["new", "a"], '["new", "a"]'),
        ("[ 'a', 'b' ]", ["b"], "[ 'b' ]"),
        ('[ "a" ]', [], "[]"),
        ("[\n]", ["new"], '[\n  "new"\n]'),
        ('[ # all\n  "a",\n  "b" # last\n]', ["b", "c"], '[ # all\n  "b", # last\n  "c"\n]'),
        ('[\n  # old\n  "a",\n  "b",\n]', ["b"], '[\n  # old\n  "b",\n]'),
        ('["a", "b", # two\n "c"]', ["a", "b"], '["a", "b" # two\n ]'),
        ('[["a", "]"], "b"]', [["a", "]"]], '[["a", "]"]]'),
    ],
)
def test_the_items_of_an_array_keep_their_lines_quotes_and_comments(before, wanted, after):
    assert toml_file.update(f"x = {before} # end\n", {"x": wanted}) == f"x = {after} # end\n"


_STATEMENTS = (
    *("[a]", "[a.b]", "[a.b.c]", "[b]", "[[a]]", "[[a.b]]", "['a'.\"b\"]", "# a comment"),
    *("a = 1", "b = 1", "c = [1]", "a.b = 1", "b.c = 1", "a.b.c = 1", "b = {c = 1}", "b = [{}]"),
)


@seeded
@given(st.lists(st.sampled_from(_STATEMENTS), max_size=6))
def test_tables_and_keys_fit_together_as_the_standard_library_has_it(statements):
    text = "\n".join(statements)
    try:
        expected = tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        with pytest.raises(FormatError, match="defined twice"):
            toml_file.load(text)
    else:
        assert toml_file.load(text) == expected
