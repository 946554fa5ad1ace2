"""The ways in for callers who are not the operator: MCP, HTTP and Firecrawl's protocol."""
