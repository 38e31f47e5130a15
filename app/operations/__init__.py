"""Reconciliation, repair and recovery."""
