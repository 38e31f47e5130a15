"""A tenant's own receivers of events, signed to the Standard Webhooks specification."""
