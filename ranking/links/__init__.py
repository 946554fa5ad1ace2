"""Link scores: how likely an unread page is to hold the answer."""
