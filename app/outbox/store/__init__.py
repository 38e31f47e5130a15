"""All of the outbox's SQL."""
