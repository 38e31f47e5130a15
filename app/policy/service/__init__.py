"""Use cases of policy."""
