"""The attestary command."""
