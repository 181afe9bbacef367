---
# The settings are in ../shared/base.yml, and the nodes in nodes.py.
scenario:
  name: docs
