"""What a tenant configures: document types, templates, rules and their publication."""
