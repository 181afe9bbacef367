---
# The settings are in .config/molecule/config.yml, and the nodes in nodes.py.
scenario:
  name: cluster
