"""The web console of `goalcrawl serve`."""
