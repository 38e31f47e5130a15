"""Attestary: approval policy is configurable, evidence is fixed."""
