"""The audit search and the auditors' reports. A page, a total and an export all read the same `Source`."""
