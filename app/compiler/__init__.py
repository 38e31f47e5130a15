"""Pure: policy, facts and people in; an immutable plan out."""
