"""Pages for those who run and audit the process."""
