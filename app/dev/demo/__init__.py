"""The demo company of `attestary dev`, and the story that `attestary demo` tells."""
