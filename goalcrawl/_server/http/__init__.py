"""The /v1 routes, and those for health and metrics."""
