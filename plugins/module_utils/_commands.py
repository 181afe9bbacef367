"""Running programs and threads, always with a limit."""

import os
import subprocess
import threading
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Sequence, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

TIMED_OUT = 124
NOT_RUNNABLE = 127
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin:/snap/bin"
MAX_THREADS = 16
# Hold this for a late import. Before Python 3.10, a thread can see a module half run while another unzips it.
IMPORTING = threading.RLock()


class Completed(NamedTuple):
    rc: int
    stdout: str
    stderr: str

    @property
    def complaint(self) -> str:
        return (self.stderr or self.stdout).strip()[-2000:] or f"exit code {self.rc}"


def which(program: str) -> Optional[str]:
    candidates = (os.path.join(directory, program) for directory in SYSTEM_PATH.split(":"))
    return next((path for path in candidates if os.path.isfile(path) and os.access(path, os.X_OK)), None)


def run(argv: Sequence[str], timeout: float = 30, cwd: str = "/") -> Completed:
    """Run without a shell, in a fixed locale. A program that is missing or hangs is a result, not an exception."""
    try:
        done = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env={"PATH": SYSTEM_PATH, "LC_ALL": "C", "HOME": "/root"},
            cwd=cwd,
            timeout=timeout,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return Completed(TIMED_OUT, "", f"{' '.join(argv[:3])} did not finish in {timeout:g} seconds")
    except OSError as error:
        return Completed(NOT_RUNNABLE, "", f"{argv[0]}: {error.strerror}")
    return Completed(done.returncode, done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace"))


def in_parallel(function: Callable[[Item], Result], items: Sequence[Item]) -> List[Result]:
    """Map over threads, then raise the earliest item's error. concurrent.futures takes longer to import than to use."""
    results: Dict[int, Any] = {}
    errors: Dict[int, Exception] = {}
    queue = iter(list(enumerate(items)))

    def work() -> None:
        for index, item in queue:
            try:
                results[index] = function(item)
            except Exception as error:
                errors[index] = error
            if errors:
                return  # the rest might each wait out the same dead daemon

    threads = [threading.Thread(target=work) for _item in items[1:MAX_THREADS]]
    for thread in threads:
        thread.start()
    work()
    for thread in threads:
        thread.join()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(items))]
