"""The directory's entries, and the roster that holds one tenant's entries together."""
