"""The searchable form of pages: BM25 postings and vectors."""
