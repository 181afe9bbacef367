"""The pause image, which every pod's sandbox needs. A request goes through these files:

options.py, wanted.py    what the operator asks for; with name.py
change.py                the plan, made with the help of the rest; start reading here
first_look.py            what to ask the node before planning
proof.py                 the checks that the node can pull it; with anonymous.py
copies.py                the copy that the node may have already
garbage_collection.py    keeping the kubelet from removing that copy
inventory.py             the same change, as inventory variables

audit.py has the checks that diagnosis runs.
"""
