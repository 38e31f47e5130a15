"""Every type of event, as JSON Schemas and an AsyncAPI document."""
