#!/usr/bin/python
# Copyright (c) The nodemend maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _node
short_description: Private. Observe a node, or apply a plan to it
description:
  - The half of every module in this collection that runs on the node. Do not call it yourself,
    since its requests and replies hold secrets and may change in any release.
author: The nodemend maintainers (!UNKNOWN)
options:
  step:
    description: Take a snapshot, run a plan as one transaction, or go on waiting for one of those.
    type: str
    choices: [observe, apply, collect]
    required: true
  request:
    description: What to look at, the plan, or the ticket of a step that is still at work, as JSON.
    type: json
    required: true
  patience:
    description: After this many seconds, reply with a ticket and let the step go on.
    type: int
    required: true
"""

EXAMPLES = r"""
- name: Use a public module instead
  nodemend.k8s.node_info:
"""

import json
import os
from functools import partial
from typing import TYPE_CHECKING, Callable, cast

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._transaction.detach import collect, detached
from ..module_utils._transaction.failure import Failure, unexpected

if TYPE_CHECKING:
    from ..module_utils._protocol.messages import CollectRequest, ModuleArguments, ModuleStep, Reply
    from ..module_utils._protocol.observation import ObserveRequest
    from ..module_utils._protocol.transaction import ApplyRequest


def run(step: "ModuleStep", request_text: str, patience: int) -> "Reply":
    # One module serves every step, since Ansible takes longer to pack a second one than we take to
    # run. A node compiles whatever is imported, at each execution, so each step imports only its
    # own code.
    request = json.loads(request_text)
    if os.geteuid() != 0:
        raise Failure("not-root", "nodemend is not running as root on the node.")
    if step == "collect":
        return collect(cast("CollectRequest", request)["ticket"], patience)
    if step == "observe":
        from ..module_utils._observer import observe

        return run_detached(partial(observe, cast("ObserveRequest", request)), patience)

    from ..module_utils._transaction.transaction import apply_and_clean_up

    return run_detached(partial(apply_and_clean_up, cast("ApplyRequest", request)), patience)


def run_detached(work: Callable[[], "Reply"], patience: int) -> "Reply":
    return detached(partial(reply_of, work), patience)


def reply_of(work: Callable[[], "Reply"]) -> "Reply":
    """Return what the work returns, or its error as a reply."""
    try:
        return work()
    except Failure as failure:
        return {"status": "failed", "failure": failure.report}
    except Exception as error:
        return {"status": "failed", "failure": unexpected(error).report}


def main() -> None:
    options = {
        "step": {"type": "str", "choices": ["observe", "apply", "collect"], "required": True},
        "request": {"type": "json", "required": True},
        "patience": {"type": "int", "required": True},
    }
    module = AnsibleModule(options, supports_check_mode=True, no_log=True)
    params: ModuleArguments = module.params
    reply = reply_of(partial(run, params["step"], params["request"], params["patience"]))
    module.exit_json(reply=json.dumps(reply))


if __name__ == "__main__":
    main()
