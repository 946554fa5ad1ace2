"""The task queue: named tasks, the outbox, leases and workers."""
