"""The part of Firecrawl's v2 API that can be served from here."""
