"""Backups, restores, and what a tenant needs after its database has gone back in time."""
