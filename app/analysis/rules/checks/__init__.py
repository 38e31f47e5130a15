"""The questions that analysis asks. The compiler confirms each example before it is reported."""
