"""Pure: simulation, test cases and findings, all through the real compiler."""
