"""The web page of `goalcrawl serve`, for the person who runs it."""
