"""Text analysis that needs no model: terms, BM25, language and the parts of a goal."""
