"""All of this module's SQL."""
