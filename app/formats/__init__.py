"""Pure readers: bytes in, frozen dataclasses or a refusal out."""
