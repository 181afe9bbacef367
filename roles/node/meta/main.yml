---
galaxy_info:
  standalone: false
  description: Bring a node to all of the inventory's wanted state
dependencies: []
