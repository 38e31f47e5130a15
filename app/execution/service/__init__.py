"""Use cases of workflows."""
