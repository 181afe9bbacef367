"""The kubelet's flags, wherever their values come from. A request goes through these files:

options.py    the names and values that the operator gives
change.py     the plan
trial.py      asking the kubelet whether it accepts them

audit.py has the checks that diagnosis runs.
"""
