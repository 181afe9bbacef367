#!/usr/bin/python
# Copyright (c) The nodemend maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _observe
short_description: Private. Take a snapshot of a node
description:
  - The first half of every module in this collection. Do not call it yourself, since its reply holds the node's
    secrets and may change in any release.
author: The nodemend maintainers (!UNKNOWN)
options:
  request:
    description: What to look at, as JSON.
    type: json
    required: true
"""

EXAMPLES = r"""
- name: Use the public module instead
  nodemend.k8s.node_info:
"""

import json
import os

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._observer import observe
from ..module_utils._transaction.failure import Failure, unexpected


def main() -> None:
    module = AnsibleModule({"request": {"type": "json", "required": True}}, supports_check_mode=True, no_log=True)
    request = json.loads(module.params["request"])
    try:
        if os.geteuid() != 0:
            raise Failure("not-root", "nodemend is not running as root on the node.")
        reply = observe(request)
    except Exception as error:
        reply = {"failure": (error if isinstance(error, Failure) else unexpected(error)).report}
    module.exit_json(reply=json.dumps(reply))


if __name__ == "__main__":
    main()
