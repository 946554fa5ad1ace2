"""Passage scores: the signals of each stage, and their fusion."""
