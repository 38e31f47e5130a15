"""One folder for each area. Every module in one that has `pages` is served."""
