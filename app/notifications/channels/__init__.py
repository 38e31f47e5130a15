"""The ways a message travels, each with the escaping that keeps names text."""
