import json

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats import json_file
from ansible_collections.nodemend.k8s.plugins.plugin_utils._formats.text import FormatError
from hypothesis import given
from hypothesis import strategies as st

from tests.unit.formats.support import damaged, given_damaged, mutated, random_mapping, seeded


@pytest.mark.parametrize(
    ("text", "wanted", "expected"),
    [
        ("", {"a": [1]}, '{\n  "a": [\n    1\n  ]\n}\n'),
        (" \n", {}, " \n"),
        ('{"a": 1}', {"a": True}, '{"a": true}'),
        (
            '{"a": 1.50, "b": ["\\u0078"]}',
            {"a": 1.5, "b": ["x", "y"]},
            '{"a": 1.50, "b": ["\\u0078", "y"]}',
        ),
        ('{"a":[1,2,3]}', {"a": [0, 1, 3]}, '{"a":[0,1,3]}'),
        ('{"a": 1, "b": 2, "a": 3}', {"b": 2}, '{"b": 2}'),
        ('{"a": 1, "a": 3}', {"a": 4}, '{"a": 1, "a": 4}'),
        (
            '{\r\n\t"a": 1\r\n}',
            {"a": 1, "b": [2]},
            '{\r\n\t"a": 1,\r\n\t"b": [\r\n\t\t2\r\n\t]\r\n}',
        ),
        ('{\n  "a": [\n    1\n  ]\n}\n', {"a": [1, 2]}, '{\n  "a": [\n    1,\n    2\n  ]\n}\n'),
    ],
)
def test_update(text, wanted, expected):
    assert json_file.update(text, wanted) == expected


@pytest.mark.parametrize(
    ("text", "cause", "line"),
    [
        ('{\n"hunter2": 1,\n}', "comma", (2, 3)),
        ("{\n// hunter2\n}", "comments", (2,)),
        ('{"NaN":\nNaN}', "NaN", (2,)),
        ('["hunter2"]', "top level", (1,)),
        ('{"a": "hunter2\\q"}', "escape", (1,)),
        pytest.param('{"a":' * 5000, "nested", (None,), id="deep"),
    ],
)
def test_errors_name_the_cause_and_quote_nothing(text, cause, line):
    with pytest.raises(FormatError, match=cause) as caught:
        json_file.load(text)
    assert caught.value.line in line
    assert "hunter2" not in str(caught.value)


@seeded
@given(st.randoms(use_true_random=True), st.sampled_from([None, 0, 4, "\t"]))
def test_any_change_reads_back_and_settles(rng, indent):
    data = random_mapping(rng)
    wanted = mutated(rng, data)
    text = json.dumps({"kept": 1.5, **data}, indent=indent).replace("1.5", "15e-1")
    wanted["kept"] = 1.5
    result = json_file.update(text, wanted)
    assert json.dumps(json.loads(result), sort_keys=True) == json.dumps(wanted, sort_keys=True)
    assert "15e-1" in result
    assert json_file.update(result, wanted) == result


# JSON survives little damage outside its strings, so the second sample has a long one.
@given_damaged(
    damaged('{\n "a": [1, {"b": null}],\n "c": "d"\n}\n')
    | damaged('{\n "' + "c" * 200 + '": "d",\n "a": [1, {"b": null}]\n}\n')
)
def test_damaged_text_is_refused_or_editable(text):
    try:
        wanted = json_file.load(text) | {"a": [2]}
    except FormatError:
        return False
    result = json_file.update(text, wanted)
    assert json.loads(result) == wanted
    return result != text
