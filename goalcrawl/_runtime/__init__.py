"""Where a client's jobs run."""
