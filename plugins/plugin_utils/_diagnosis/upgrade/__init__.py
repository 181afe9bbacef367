"""The verdict on a node for the versions of `nodemend_upgrade_to`."""
