"""Telling people what waits for them. A message is a hint: the inbox is the work queue."""
