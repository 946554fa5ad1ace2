"""Web search: one module for each provider, and the hits that all of them give."""
