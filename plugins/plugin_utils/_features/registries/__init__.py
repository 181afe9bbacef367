"""Registries: their transport, CA, login and mirrors. A request goes through these files:

options.py       a list of entries; agreement.py checks that it does not contradict itself
named.py         or the registries that one run names; with docker_hub.py
change.py        the plan, made with the help of the rest; start reading here
first_look.py    what to ask the node before planning
exclusive.py     the registries that the list leaves out become absent ones
unfilled.py      a secret that is not filled in becomes the node's own
pinning.py       `ca_fingerprint` becomes a CA
detection.py     the transport `detect` becomes a real one
editing.py       the runtime and the kubelet edit their files
side_effects.py  what else the edits would do
proofs.py        the checks that pulls work
inventory.py     the same change, as inventory entries

one_look.py keeps a long list from costing a look at the node for each entry.
suggestion.py answers a run that names no registry.
"""
