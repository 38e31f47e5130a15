"""Measurements. Every module here with a `main()` is a benchmark that `make bench` can run by name."""
