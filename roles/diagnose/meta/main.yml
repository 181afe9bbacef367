---
galaxy_info:
  standalone: false
  description: Say why a node cannot pull images or start pods, and how to mend it
dependencies: []
