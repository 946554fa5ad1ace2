"""The network layer: the download handler, the address guard, the host limit and the browser."""
