"""Running the flow under Ansible, over many hosts.

Start at `action.py`. `progress.py` takes one host through the shared state of `rollout.py`, and
hands `channel.py` to the flow as its way to the node.
"""
