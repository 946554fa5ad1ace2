"""Which URLs a crawl may read, in which order, and when it stops."""
