"""Retention policies, legal holds and erasure."""
