#!/usr/bin/python
# Copyright (c) The nodemend maintainers
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)

DOCUMENTATION = r"""
module: _apply
short_description: Private. Run a plan on a node as one transaction
description:
  - The second half of every module in this collection. Do not call it yourself, since plans may change in any release.
author: The nodemend maintainers (!UNKNOWN)
options:
  request:
    description: A plan, or a request to recover from an interrupted change, as JSON.
    type: json
    required: true
"""

EXAMPLES = r"""
- name: Use a public module instead
  nodemend.k8s.registries:
    registries:
      - name: registry.test:5000
        transport: http
"""

import json

from ansible.module_utils.basic import AnsibleModule

from ..module_utils._transaction.detach import detached
from ..module_utils._transaction.transaction import apply, recover


def main() -> None:
    module = AnsibleModule({"request": {"type": "json", "required": True}}, no_log=True)
    request = json.loads(module.params["request"])
    outcome = detached(lambda: recover(request["timeout"]) if "recover" in request else apply(request))
    module.exit_json(reply=json.dumps(outcome))


if __name__ == "__main__":
    main()
