"""No advice puts an ignored file in force where its route fails."""

import pytest

from tests.unit.diagnosis.support import CERTS, USES_HOSTS, containerd, diagnose
from tests.unit.upgrade.support import faults, judged

PATH = f"{CERTS}/public.test/hosts.toml"
GONE = 'server = "https://gone.test"\n'


def fix_for(path, text):
    findings = diagnose(containerd(USES_HOSTS, {path: text}))["findings"]
    (finding,) = [each for each in findings if CERTS in each.get("evidence", "")]
    return finding["fix"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (PATH, GONE),
        (PATH, 'server = "https://private.test"\n'),
        (PATH, 'server = "https://other.test"\nca = "lost.crt"\n'),
        (f"{CERTS}/public.test/project/hosts.toml", GONE + "[host]\n"),
    ],
)
def test_a_file_that_would_break_pulls_is_to_be_removed(path, text):
    assert fix_for(path, text).startswith(f"Remove {path.removesuffix('/hosts.toml')}")


def test_a_file_whose_server_works_is_to_be_woken():
    assert fix_for(PATH, 'server = "https://other.test"\n').startswith("Add a line `[host]`")


def test_a_file_that_fails_as_the_registry_does_is_to_be_corrected():
    path = f"{CERTS}/docker.io/hosts.toml"
    assert fix_for(path, GONE).startswith(f"Correct {path} first")


def test_the_step_for_an_upgrade_names_the_file():
    entry = judged(containerd(USES_HOSTS, {PATH: GONE}), "containerd=2.1")

    (error,) = faults(entry)
    assert f"ignores {PATH}, and the new one obeys it. Remove that file" in error["fix"]
    assert "[host]" not in str([each.get("fix") for each in entry["findings"]])
