"""Rotating keys, and bringing what is stored under the newest."""
