"""`attestary import`."""
