"""One spider for each kind of job: a list of URLs, a goal, a whole site."""
