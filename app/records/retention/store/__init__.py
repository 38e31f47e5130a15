"""All of retention's SQL."""
