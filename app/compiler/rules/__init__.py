"""The passes of the compiler. `plan.compile_plan` runs them in order."""
