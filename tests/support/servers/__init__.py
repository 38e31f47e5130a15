"""Real servers on loopback. Each module that defines a fixture is a pytest plugin."""
