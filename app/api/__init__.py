"""The REST edge. It translates HTTP to use cases and back, and decides nothing."""
