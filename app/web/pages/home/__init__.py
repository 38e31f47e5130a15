"""The way in, and what every page shares."""
