"""Crawls: running a spider, storing its items and ranking them."""
