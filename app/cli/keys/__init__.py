"""`attestary keys`."""
