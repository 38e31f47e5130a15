"""`attestary verify` and `attestary audit verify`."""
