"""What the code tells about itself. `app.wiring.telemetry` decides where it goes.

Span names and label values come from the code, and attributes also hold ids. Nothing that a user wrote goes in either.
"""
