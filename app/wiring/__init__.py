"""From settings to running processes: checks, logging, the API and the workers."""

# Members are stored by issuer and subject, so a name with the port in it would lose them when the port changes.
DEV_ISSUER = "urn:attestary:dev"
