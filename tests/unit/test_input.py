"""Names and values as people type them: the clean result, or an error that names the cause."""

import pytest
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core import names
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.findings import BadInput
from ansible_collections.nodemend.k8s.plugins.plugin_utils._core.fixes import RunPlaybook
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.registries.named import (
    named_registries,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._features.registries.options import (
    read_registries,
)
from ansible_collections.nodemend.k8s.plugins.plugin_utils._playbooks.variables import (
    reject_misspelt,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.unit.planning.fake_node import fields

DIGEST = "sha256:" + "a" * 64


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        (" HTTP://Registry.Test:5000/ ", "registry.test:5000"),
        ("localhost", "localhost"),
        ("nas:5000", "nas:5000"),
        ("[FD00::1]:5000", "[fd00::1]:5000"),
        ("https://index.docker.io/v1/", "docker.io"),
        ("registry-1.docker.io", "docker.io"),
    ],
)
def test_a_registry_name_is_forgiven(typed, name):
    assert names.registry_name(typed) == name


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("r.test:0", "port"),
        ("r.test:", "port"),
        ("r.test:５０００", "FULLWIDTH DIGIT FIVE"),  # noqa: RUF001
        ("r.test/team", "path"),
        ("..", "valid host"),
        ('r.test"]', "valid host"),
        ("r.test\nx", "valid host"),
        ("fd00::1", "valid host"),
        ("192.0.2.300:5000", "valid host"),
        ("ftp://r.test", "path"),
        ("nas", "neither a dot nor a port"),
        ("robot:sesame@r.test", "has a login in it"),
        ("robot:ses/ame@r.test", "path"),
    ],
)
def test_a_bad_registry_name_is_refused_without_its_password(typed, cause):
    with pytest.raises(BadInput, match=cause) as caught:
        names.registry_name(typed)
    assert "robot" not in str(caught.value)


@pytest.mark.parametrize(
    ("typed", "full"),
    [
        ("busybox", "docker.io/library/busybox:latest"),
        ("team/app:3.10", "docker.io/team/app:3.10"),
        ("http://Registry.test:5000/a/b", "registry.test:5000/a/b:latest"),
        (f"[fd00::1]:5000/app@{DIGEST}", f"[fd00::1]:5000/app@{DIGEST}"),
        (f"localhost/app:1@{DIGEST}", f"localhost/app:1@{DIGEST}"),
    ],
)
def test_an_image_is_spelt_in_full(typed, full):
    assert str(names.image(typed)) == full


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(
    st.lists(
        st.sampled_from([*"a1.:/@[]-_ \n\"'$*A\0é", "..", "://", "r.test", DIGEST]), max_size=10
    ).map("".join)
)
def test_whatever_is_accepted_is_inert(text):
    for parse in (names.registry_name, names.image, names.mirror_url):
        try:
            accepted = str(parse(text))
        except BadInput as error:
            assert error.finding.fix
        else:
            assert not set(accepted) & set(" \n\"'$\0é")
            assert ".." not in accepted.split("/")
            assert str(parse(accepted)) == accepted


def test_survey_answers_are_split_and_empty_ones_are_unset():
    answers = {
        "registry": "a.test, B.test\r\nc.test:1 a.test\n",
        "image": "b.test/app:1",
        "transport": "",
        "ca": "",
    }
    registries = named_registries(fields(answers), "detect")
    summaries = [
        (registry.name, registry.access.transport, bool(registry.image)) for registry in registries
    ]
    assert summaries == [
        ("a.test", "detect", False),
        ("b.test", "detect", True),
        ("c.test:1", "detect", False),
    ]


@pytest.mark.parametrize(
    ("typed", "meaning"),
    [
        (True, True),
        (" Yes ", True),
        (1, True),
        ("t", True),
        ("OFF", False),
        (0, False),
        (" ", None),
    ],
)
def test_a_flag_takes_the_words_that_ansible_takes(typed, meaning):
    assert fields({"prove": typed}).flag("prove") is meaning


@pytest.mark.parametrize("typed", ["sesame", 2, ["true"]])
def test_any_other_flag_is_refused_without_being_quoted(typed):
    with pytest.raises(
        BadInput, match=r"^prove is neither true nor false\. Write true or false\.$"
    ):
        fields({"prove": typed}).flag("prove")


def test_an_image_on_another_port_proves_nothing():
    with pytest.raises(BadInput, match="proves nothing"):
        named_registries(fields({"registry": "a.test:81", "image": "a.test/app:1"}))


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"name": "a.test"}, "must be a list, not a mapping"),
        (["a.test"], r"list\[0\] must be a mapping"),
        ([{"name": "a.test", "trasnport": "http"}], "Did you mean transport"),
        ([{"name": "a.test", "transport": "htp"}], "Did you mean http"),
        ([{"name": "a.test", "username": "u", "password": 1.10}], "in quotes"),
        ([{"name": "a.test"}, {"name": "A.test"}], "listed twice"),
        ([{"name": "a.test"}] * 1001, "limit is 1000"),
    ],
)
def test_a_wrong_shape_suggests_the_right_one(entries, cause):
    with pytest.raises(BadInput, match=cause):
        read_registries(fields({"list": entries}), "list")


def test_only_our_own_variables_are_checked_for_spelling():
    reject_misspelt(dict.fromkeys(["nodemend_registry", "nodemend_summary", "registy"]))
    with pytest.raises(BadInput, match="Did you mean nodemend_pause_image"):
        reject_misspelt(dict.fromkeys(["nodemend_pauseimage"]))


def test_a_printed_command_is_quoted_and_fitted_to_the_run():
    printed = RunPlaybook("apply", {"image": "a b", "prove": False}).worded(
        ["my hosts"], None, "n1,n2"
    )
    assert printed == (
        "ansible-playbook -i 'my hosts' nodemend.k8s.apply --limit n1,n2"
        """ -e '{"nodemend_image": "a b"}' -e nodemend_prove=false"""
    )
