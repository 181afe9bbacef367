"""Control planes go last and one at a time, however the collection is used."""

import pytest

from tests.unit.rollout.support import MODULE, PLAYBOOK, ROLE, node, play, run

USES = {
    "playbook": PLAYBOOK,
    "role": play(ROLE),
    "module": play(MODULE),
    "free-role": play(ROLE, strategy="free"),
    "free-module": play(MODULE, strategy="free"),
}


def servers(*names, **behaviour):
    return dict.fromkeys(names, node(control_plane=True, seconds=0.2, **behaviour))


def in_turn(*names):
    return [(event, name) for name in names for event in ("begin", "end")]


@pytest.mark.parametrize("use", USES)
def test_they_go_after_the_workers_and_one_at_a_time(tmp_path, use):
    done = run(
        tmp_path,
        USES[use],
        servers("s1", "s2", "s3") | {"w1": node(delay=0.5), "w2": node(seconds=0.5)},
    )
    assert (done.rc, done.steps[4:]) == (0, in_turn("s1", "s2", "s3"))


@pytest.mark.parametrize("use", USES)
def test_after_one_has_failed_the_next_is_not_touched(tmp_path, use):
    done = run(tmp_path, USES[use], servers("s1", apply="restored") | servers("s2"), max_failures=5)
    said = '"status": "not_attempted"' if "module" in use else "1 node: not attempted"
    assert (done.rc, done.touched, done.output.count(said)) == (2, ["s1"], 1)


@pytest.mark.parametrize("use", ["role", "module"])
def test_a_change_that_fails_on_a_worker_never_reaches_them(tmp_path, use):
    done = run(tmp_path, USES[use], servers("s1") | {"w1": node(apply="restored")})
    assert (done.rc, done.touched) == (2, ["w1"])


def test_one_that_may_be_down_keeps_later_tasks_off_the_others(tmp_path):
    done = run(
        tmp_path,
        play(MODULE, MODULE, ignore_errors=True),
        servers("s1", apply="raises") | servers("s2"),
    )
    assert set(done.touched) == {"s1"}


def test_a_role_needs_no_spare_fork_to_keep_them_last(tmp_path):
    done = run(tmp_path, USES["role"], servers("s1", "s2") | {"w1": {}}, "--forks=1")
    assert (done.rc, done.steps) == (0, in_turn("w1", "s1", "s2"))


def test_a_module_whose_forks_all_wait_lets_one_go_and_says_so(tmp_path):
    done = run(tmp_path, USES["module"], servers("s1", "s2") | {"w1": {}}, "--forks=2", "-v")
    assert (done.rc, done.steps) == (0, in_turn("s1", "w1", "s2"))
    assert done.output.count("control-plane-early") == 1


def test_they_do_not_wait_for_ever_for_a_host_that_skips_the_task(tmp_path):
    done = run(
        tmp_path,
        play(MODULE | {"when": "inventory_hostname != 'w1'"}),
        servers("s1", "s2") | {"w1": {}},
    )
    assert (done.rc, done.steps) == (0, in_turn("s1", "s2"))


def test_in_a_loop_a_failed_item_keeps_the_later_items_off_the_others(tmp_path):
    done = run(
        tmp_path,
        play(MODULE | {"loop": [1, 2]}),
        servers("s1", apply="restored") | servers("s2") | {"w1": {}},
    )
    assert (done.rc, done.touched) == (2, ["w1", "s1", "s1"])
