---
galaxy_info:
  standalone: false
  description: Point a node at a sandbox image that it can pull
dependencies: []
