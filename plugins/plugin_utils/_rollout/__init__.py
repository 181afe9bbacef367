"""Running the flow under Ansible, over many hosts: batches, progress and the run store."""
