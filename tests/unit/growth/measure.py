"""Print the CPU time of each case whose name matches, at its largest size and a tenth of it."""

import gc
import re
import sys
import time

from tests.unit.growth.cases import CASES
from tests.unit.growth.steps import forget_parses
from tests.unit.planning import fake_node


def seconds(case, size):
    work = case.prepare(size)
    forget_parses()
    gc.collect()
    started = time.process_time()
    work()
    return time.process_time() - started


def main(pattern=""):
    fake_node.assert_fits = fake_node.assert_is_observation = lambda *_: None
    gc.disable()  # as in a playbook's worker
    for name, case in CASES.items():
        if re.search(pattern, name):
            seconds(case, 2)  # for the imports
            small = min(seconds(case, case.largest // 10) for _run in range(3))
            large = min(seconds(case, case.largest) for _run in range(3))
            print(
                f"{name}, {case.largest}: {small:.2f} s, {large:.2f} s, {large / small:.1f} times"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
