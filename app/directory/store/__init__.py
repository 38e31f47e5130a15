"""All of the directory's SQL."""
