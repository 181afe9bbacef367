import json
import re

import pytest
import yaml
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.text import FormatError
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.yaml import yaml_file
from hypothesis import given
from hypothesis import strategies as st

from tests.unit.formats.support import damaged, given_damaged, mutated, random_mapping, seeded

SAMPLE = """\
--- # top
mirrors:
  "*":
    endpoint: [a, "b"]  # flow
  host:5000:
    endpoint:
    - http://host:5000
    - k: v
      l: |
        text # kept
configs:
"""


@pytest.mark.parametrize(
    ("text", "wanted", "expected"),
    [
        ("", {"tag": "3.10"}, 'tag: "3.10"\n'),
        ("# only", {"a": 1}, "# only\na: 1"),
        ("---\n# c\n...\n", {"a": 1}, "---\n# c\na: 1\n...\n"),
        (
            "mirrors: # c\n",
            {"mirrors": {"*": {"e": ["x"]}}},
            'mirrors: # c\n  "*":\n    e:\n      - "x"\n',
        ),
        ("{}\n", {"a": "\x7f"}, '{\n  "a": "\\u007f"\n}\n'),
        ("? a\n: 1\n", {"b": 2}, "b: 2\n"),
        ("m: {}\n", {"m": {"h:5000": None}}, 'm:\n  "h:5000": null\n'),
        (
            "a:\r\n    b: 1  # c\r\n",
            {"a": {"b": 2, "c": {"d": 1}}},
            "a:\r\n    b: 2  # c\r\n    c:\r\n        d: 1\r\n",
        ),
        ("a:  # one\n  # two\n  b: '#no'\nc: 1\n", {"c": 1}, "# one\n  # two\nc: 1\n"),
        ("a:\n- x\n- z\n", {"a": ["w", "x", "y", "z"]}, 'a:\n- "w"\n- x\n- "y"\n- z\n'),
        ("a: [x, y] # c\n", {"a": ["y", "z"]}, 'a: [y, "z"] # c\n'),
        ("a:\n  - x\n", {"a": []}, "a: []\n"),
        ('{\n\t"a": 1\n}\n', {"a": 1, "b": "c"}, '{\n\t"a": 1,\n\t"b": "c"\n}\n'),
        ("é: 😀\nb: 1\n", {"é": "😀", "b": True}, "é: 😀\nb: true\n"),
        ("a: &x {k: 1}\nb: *x\n", {"a": {"k": 1}, "b": {"k": 2}}, "a: &x {k: 1}\nb:\n  k: 2\n"),
        (
            "a: &x {k: 1}\nb:\n  <<: *x\n",
            {"a": {"k": 1}, "b": {"k": 2}},
            "a: &x {k: 1}\nb:\n  <<: *x\n  k: 2\n",
        ),
    ],
)
def test_update(text, wanted, expected):
    assert yaml_file.update(text, wanted) == expected


def test_scalars_keep_their_spelling():
    loaded = yaml_file.load("a: 3.10\nb: 0123\nc: 12\n5000: 2020-01-01\ne: yes\nf: 'yes'\n")
    assert loaded == {
        "a": "3.10",
        "b": "0123",
        "c": 12,
        "5000": "2020-01-01",
        "e": True,
        "f": "yes",
    }


@pytest.mark.parametrize("text", ["a: &x {k: 1}\nb: *x\n", "a: &x {k: 1}\nb:\n  <<: *x\n"])
def test_a_shared_value_is_not_changed_for_everyone(text):
    wanted = yaml_file.load(text)
    wanted["a"]["k"] = 2
    with pytest.raises(FormatError, match="anchors"):
        yaml_file.update(text, wanted)


@pytest.mark.parametrize(
    ("text", "cause", "line"),
    [
        ("a:\n\tb: hunter2\n", "tabs", 2),
        ("a: 1\nb: 'hunter2\nc: 1\n", "not closed", 2),
        ("a: *hunter2\n", "alias", 1),
        ("m:\n  *:\n    a: hunter2\n", "quotes around", 2),
        ("a: 1\n---\nb: hunter2\n", "second", 3),
        ("a:\n  b:\xa0hunter2\n", "no-break space", 2),
        ("```yaml\na: hunter2\n```\n", "code fence", 1),
        ("- hunter2\n", "top level", 1),
        pytest.param("a: " + "[" * 5000, "nested", 1, id="deep"),
        pytest.param(
            "a: {k0: &k0 [1], "
            + "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}], " for n in range(40))
            + "}",
            "past the limit",
            1,
            id="alias bomb",
        ),
    ],
)
def test_errors_name_the_cause_and_quote_nothing(text, cause, line):
    with pytest.raises(FormatError, match=cause) as caught:
        yaml_file.load(text)
    assert caught.value.line == line
    assert "hunter2" not in str(caught.value)


@seeded
@given(
    st.randoms(use_true_random=True),
    st.sampled_from([False, True, None]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_change_reads_back_keeps_comments_and_settles(rng, flow, newline):
    data = random_mapping(rng)
    plain = yaml.safe_dump(
        data, default_flow_style=flow, indent=rng.choice([2, 4]), width=rng.choice([20, 200])
    )
    commented = "".join(f"{line} # c{number}.\n" for number, line in enumerate(plain.splitlines()))
    text = (commented if yaml.safe_load(commented) == data else plain).replace("\n", newline)
    wanted = mutated(rng, data)
    result = yaml_file.update(text, wanted)
    assert json.dumps(yaml.safe_load(result) or {}, sort_keys=True) == json.dumps(
        wanted, sort_keys=True
    )
    assert sorted(re.findall(r"# c\d+\.", result)) == sorted(re.findall(r"# c\d+\.", text))
    assert result.count("\n") == result.count(newline)
    assert yaml_file.update(result, wanted) == result


@given_damaged(damaged(SAMPLE), st.randoms(use_true_random=True))
def test_damaged_text_is_refused_or_edited_rightly(text, rng):
    try:
        wanted = mutated(rng, yaml_file.load(text))
        result = yaml_file.update(text, wanted)
    except FormatError:
        return False
    assert yaml_file.load(result) == wanted
    return result != text
