"""What waits for a person, and approving several at once."""
