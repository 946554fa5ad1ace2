"""The interfaces for remote callers: MCP, HTTP and the Firecrawl-compatible API."""
