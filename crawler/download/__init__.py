"""What stands between a request and the network: the handler, the address guard and the host limit."""
