"""Webhooks: events become deliveries in the transaction that causes them, and a task sends those."""
