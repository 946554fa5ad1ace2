"""What sites publish about their own pages: search indexes, llms.txt, sitemaps and HTML indexes."""
