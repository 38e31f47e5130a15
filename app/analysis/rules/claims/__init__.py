"""What the compiler would do, as claims about those documents. A claim is a prediction, never a finding."""
