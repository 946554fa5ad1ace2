"""Requests, results, errors and their text form, which every interface shares."""
