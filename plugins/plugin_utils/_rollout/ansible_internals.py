"""Every use of Ansible's private attributes, private methods and unpublished modules.

This is the file to check against a new ansible-core. All of it works from 2.16 on.
"""

from __future__ import annotations

import contextlib
import re
import shlex
import subprocess
import traceback
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.playbook.task_include import TaskInclude
from ansible.plugins.action import ActionBase
from ansible.plugins.test.core import vault_encrypted

TaskVariables = Mapping[str, Any]


def temporary_directory() -> Path:
    """Return this run's private directory on the controller, which Ansible removes at its exit."""
    return Path(constants.DEFAULT_LOCAL_TMP)


def is_vaulted(value: object) -> bool:
    return bool(vault_encrypted(value))


class Task:
    """The task that an action plugin runs for, and the play around it."""

    def __init__(self, task: Any) -> None:
        self._task = task

    @property
    def arguments(self) -> Mapping[str, Any]:
        arguments: Mapping[str, Any] = self._task.args
        return arguments

    @property
    def check_mode(self) -> bool:
        return bool(self._task.check_mode)

    @property
    def shows_diff(self) -> bool:
        return bool(self._task.diff)

    @property
    def runs_once(self) -> bool:
        return bool(self._task.run_once)

    @property
    def throttle(self) -> int | None:
        throttle: int | None = self._task.throttle
        return throttle

    @property
    def runs_in_lockstep(self) -> bool:
        """Whether every host finishes a task before any starts the next."""
        return not re.search("free|host_pinned", self._task.get_play().strategy)

    @property
    def one_failure_may_end_play(self) -> bool:
        play = self._task.get_play()
        return bool(play.any_errors_fatal) or play.max_fail_percentage is not None

    def omit_source_from_errors(self) -> None:
        """From 2.19 on, Ansible quotes the YAML of a task that fails, if the task still has it."""
        self._task._ds = None

    def play_id(self) -> str:
        return str(self._task.get_play()._uuid)

    def action_and_location(self) -> str:
        return f"{self._task.action} {self._task.get_path()}"

    def include_locations(self) -> list[str]:
        """Return the file and line of each include that led to this task, the innermost first."""
        locations = []
        parent = self._task._parent
        while parent is not None:
            if isinstance(parent, TaskInclude):
                locations.append(parent.get_path())
            parent = parent._parent
        return locations

    def search_path(self) -> list[str]:
        """Return the directories in which `copy` would look for a file."""
        return list(self._task.get_search_path())


class Action(ActionBase):  # type: ignore[misc]
    _supports_check_mode = True

    @property
    def task(self) -> Task:
        return Task(self._task)

    def expand_templates(self, value: object) -> object:
        return self._templar.template(value)

    def read_decrypted(self, path: Path) -> bytes:
        """Return the content of a file on the controller, which may be vaulted."""
        # The loader's public get_real_file would write a vaulted file to disk in clear.
        content: bytes = self._loader._get_file_contents(str(path))[0]
        return content

    def _transfer_data(self, remote_path: str, data: bytes) -> str:
        """Send a module to the node through a pipe.

        With pipelining off, Ansible would pass it, secrets and all, through a local file.
        """
        if not self._connection.has_pipelining:
            super()._transfer_data(remote_path, data)
            return remote_path
        command = f"umask 077 && cat > {shlex.quote(remote_path)}"
        completed = self._low_level_execute_command(command, sudoable=False, in_data=data)
        if completed["rc"] != 0:
            raise AnsibleError("Failed to create the module's file.")
        return remote_path


class Connection:
    """An action plugin's connection to its host."""

    def __init__(self, action: Action, variables: TaskVariables) -> None:
        self._action = action
        self._connection = action._connection
        self._variables = variables

    def login(self) -> str:
        """Return user@host, as far as Ansible knows them."""
        host = self._action._task.delegate_to or self._variables["inventory_hostname"]
        return f"{self._action._get_remote_user()}@{host}"

    @property
    def uses_become(self) -> bool:
        return bool(self._connection.become)

    def stop_using_become(self) -> None:
        self._connection.set_become_plugin(None)

    @property
    def last_interpreter(self) -> str:
        """Return the command with which the last module was started."""
        return str(self._action._used_interpreter).removeprefix("#!")

    def use_python(self, path: str) -> None:
        """Run our modules with this interpreter. The host's other tasks keep theirs."""
        setting = {"ansible_python_interpreter": path}
        variables = {**self._variables, **setting}
        delegate = self._action._task.delegate_to
        if delegate:
            delegated = variables["ansible_delegated_vars"][delegate]
            variables["ansible_delegated_vars"] = {delegate: {**delegated, **setting}}
        self._variables = variables

    def run_shell(self, command: str) -> str:
        """Return what a command prints. It runs as a module would, but needs no Python."""
        return str(self._action._low_level_execute_command(command)["stdout"])

    def run_module_unlogged(self, name: str, arguments: Mapping[str, object]) -> dict[str, Any]:
        """Run a module on the node, with its arguments and its result kept out of every log."""
        with self._no_log():
            result: dict[str, Any] = self._action._execute_module(
                name, arguments, task_vars=self._variables
            )
        return result

    @contextlib.contextmanager
    def _no_log(self) -> Iterator[None]:
        task = self._action._task
        play_context = self._connection._play_context
        task_no_log = task.no_log
        play_context_no_log = play_context.no_log
        task.no_log = True  # quiets the node's log
        play_context.no_log = True  # keeps SSH from printing the reply at -vvv
        try:
            yield
        finally:
            task.no_log = task_no_log
            play_context.no_log = play_context_no_log

    @property
    def has_temporary_files(self) -> bool:
        return bool(self._connection._shell.tmpdir)

    def remove_temporary_files(self) -> None:
        self._action.cleanup()

    def give_up(self) -> None:
        """Keep Ansible from waiting any longer for a node that has stopped answering."""
        self._connection._shell.tmpdir = None  # or Ansible would try to remove it
        if self._connection.transport != "ssh":
            return
        # The shared connection would wait for ever, and so would each later run that joins it.
        ssh = self._connection.get_option("ssh_executable")
        command = self._connection._build_command(ssh, "ssh", "-O", "exit", self._connection.host)
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, timeout=5, check=False
            )


def end_programs_awaited_by(interruption: BaseException) -> None:
    """Terminate the programs that Ansible was waiting for when it was interrupted."""
    # A connection plugin keeps its ssh process in a local variable, and offers no way to end it.
    for frame, _line in traceback.walk_tb(interruption.__traceback__):
        for value in list(frame.f_locals.values()):
            if issubclass(type(value), subprocess.Popen):  # isinstance would wake any lazy proxy
                value.terminate()
