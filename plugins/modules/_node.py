#!/usr/bin/python
# Copyright (c) The nodemend maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _node
short_description: Private. Observe a node, or apply a plan to it
description:
  - The half of every module in this collection that runs on the node. Do not call it yourself, since its requests and
    replies hold secrets and may change in any release.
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
from typing import Callable

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._files import Json
from ..module_utils._transaction.detach import collect, detached
from ..module_utils._transaction.failure import Failure, unexpected


def run(step: str, request: Json, patience: int) -> Json:
    """One module serves every step, since Ansible takes longer to pack a second one than we take to run.

    A node compiles whatever is imported, at each execution, so each step imports only its own code.
    """
    if os.geteuid() != 0:
        raise Failure("not-root", "nodemend is not running as root on the node.")
    if step == "collect":
        return collect(request["ticket"], patience)
    if step == "observe":
        from ..module_utils._observer import observe

        return detached(lambda: reply_of(lambda: observe(request)), patience)

    from ..module_utils._transaction.pulled_images import remove_leftovers
    from ..module_utils._transaction.transaction import apply

    def apply_and_clean_up() -> Json:
        outcome = apply(request)
        return {**outcome, "left_images": [] if request["offline"] else remove_leftovers()}

    return detached(lambda: reply_of(apply_and_clean_up), patience)


def reply_of(work: Callable[[], Json]) -> Json:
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
    params = module.params
    reply = reply_of(lambda: run(params["step"], json.loads(params["request"]), params["patience"]))
    module.exit_json(reply=json.dumps(reply))


if __name__ == "__main__":
    main()
