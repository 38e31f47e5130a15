"""The whole-tenant export."""
