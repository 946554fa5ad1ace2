"""Watches and the verification of cited passages."""
