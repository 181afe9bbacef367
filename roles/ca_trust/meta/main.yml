---
galaxy_info:
  standalone: false
  description: Make a host, or one service on it, trust a CA
dependencies: []
