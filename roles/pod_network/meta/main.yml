---
galaxy_info:
  standalone: false
  description: Mend the host settings that pod traffic needs
dependencies: []
