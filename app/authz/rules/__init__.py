"""Visibility and eligibility, as pure functions of the facts passed in."""
