"""Read-only SQL across modules."""
