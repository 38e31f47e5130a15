"""What a policy would do, found out before a real document depends on it."""
