---
release_summary: >-
  Many defaults are safer, so read the breaking changes before you upgrade. Changes that 0.1.0 made on a node, or left
  half made, can still be undone. The node's journal and ``report.json`` keep format 1.
