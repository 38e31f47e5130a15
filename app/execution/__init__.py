"""Workflows: one run of a plan, with its steps, tasks and decisions."""
