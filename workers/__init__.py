"""The tasks that join the crawler, the ranking and the store, and the workers that run them."""
