"""A consumer of Attestary's events, to copy from. See README.md in this folder."""
