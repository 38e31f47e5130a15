"""The write path, and the use cases that span modules."""
