"""What a sender of tasks needs: the routes, the outbox, and notifications."""
