---
galaxy_info:
  standalone: false
  description: Set up registries on whichever runtime a node has, and prove it with a pull
dependencies: []
