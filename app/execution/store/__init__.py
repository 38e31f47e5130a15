"""All of execution's SQL."""
