"""What the features share: page snapshots, visit statistics, site filters and the token budget."""
