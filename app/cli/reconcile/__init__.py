"""`attestary reconcile` and `attestary repair`."""
