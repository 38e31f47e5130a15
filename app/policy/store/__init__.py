"""All of policy's SQL."""
