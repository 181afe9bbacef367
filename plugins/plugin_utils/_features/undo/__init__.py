"""Rolling back a change, and recovering from an interrupted one.

journal.py           reads and lists the node's changes
rollback.py          undoes a change that succeeded
recovery.py          undoes a change whose run was killed
undoing.py           for both: what the old files would cost the node
restored_logins.py   for both: whether an old login still works
activations.py       for both: making daemons take up the old files
"""
