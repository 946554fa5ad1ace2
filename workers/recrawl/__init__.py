"""A re-crawl is staged, then judged, and only then published."""
