"""`attestary tenant`."""
