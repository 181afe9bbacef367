"""The part of a rollout that needs a cluster. A run without one never imports it."""
