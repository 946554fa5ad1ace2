"""From a URL and a goal to verbatim, cited passages inside a token budget."""
