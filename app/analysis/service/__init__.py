"""Use cases of analysis."""
