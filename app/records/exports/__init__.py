"""Exports of the audit search and the reports: asked for with a purpose, written by a job, kept for a few days."""
