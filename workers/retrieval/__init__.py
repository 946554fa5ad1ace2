"""Queries over stored passages, and the cataloguing that makes pages searchable."""
