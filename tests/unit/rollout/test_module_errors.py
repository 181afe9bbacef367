"""Why a module gave no reply."""

from ansible_collections.nodemend.k8s.plugins.plugin_utils._rollout.module_errors import cannot_run


def test_a_sudo_that_wants_a_terminal_is_not_taken_for_one_that_wants_a_password():
    finding = cannot_run("sudo: sorry, you must have a tty to run sudo").finding

    assert "ansible_pipelining" in finding.fix
    assert "-K" not in finding.fix
