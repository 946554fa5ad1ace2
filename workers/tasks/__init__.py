"""One module for each task. A task takes ids, finds all else in Postgres, and may safely run twice."""
