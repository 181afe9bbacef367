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
    description: Take a snapshot, or run a plan as one transaction.
    type: str
    choices: [observe, apply]
    required: true
  request:
    description: What to look at, or the plan, as JSON.
    type: json
    required: true
"""

EXAMPLES = r"""
- name: Use a public module instead
  nodemend.k8s.node_info:
"""

import json
import os

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._files import Json
from ..module_utils._transaction.failure import Failure, unexpected


def run(step: str, request: Json) -> Json:
    """One module serves every step, since Ansible takes longer to pack a second one than we take to run.

    A node compiles whatever is imported, at each execution, so each step imports only its own code.
    """
    if os.geteuid() != 0:
        raise Failure("not-root", "nodemend is not running as root on the node.")
    if step == "observe":
        from ..module_utils._observer import observe

        return observe(request)

    from ..module_utils._transaction.detach import detached
    from ..module_utils._transaction.transaction import apply

    return detached(lambda: apply(request))


def main() -> None:
    options = {
        "step": {"type": "str", "choices": ["observe", "apply"], "required": True},
        "request": {"type": "json", "required": True},
    }
    module = AnsibleModule(options, supports_check_mode=True, no_log=True)
    try:
        reply = run(module.params["step"], json.loads(module.params["request"]))
    except Exception as error:
        reply = {"status": "failed", "failure": (error if isinstance(error, Failure) else unexpected(error)).report}
    module.exit_json(reply=json.dumps(reply))


if __name__ == "__main__":
    main()
