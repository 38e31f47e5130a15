"""`attestary policy`."""
