"""One spider for each kind of job: known pages, a goal, a whole site."""
