"""Web search through outside providers."""
