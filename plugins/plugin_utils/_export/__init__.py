"""`export`: what is in force on each node, as inventory. A run goes through these files:

query.py       one node's state, made with the help of the next four; start reading here
entries.py     a registry's route becomes an entry; settings.py has the other variables
omissions.py   what no variable can express, or is not in force
refusals.py    the entries that a new node will refuse
settling.py    the forms of those values that `apply` would leave the node alone for
fleet.py       the nodes of this run, joined with those of the last export
naming.py      each secret gets the name of a reference
variables.py   what is common, and what differs
documents.py   the text of each file
folder.py      writing them, around the operator's own

state.py has the types that they share.
"""
