"""`attestary backup`, `restore` and `recovery`."""
