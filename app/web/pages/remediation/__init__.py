"""Failures in other systems, and approvals that none has acknowledged."""
