"""Tenants and their people: members, roles, groups, cost centres, limits, rates and calendars."""
