"""The web to page items: spiders, politeness, the address guard and a reader for each format."""
