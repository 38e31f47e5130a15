"""Notification preferences, and deliveries that have failed."""
