"""Reading the ledger for those who check it. Whoever calls has checked that the reader may."""

from app.audit.store.entries import ask_last_position
from app.audit.store.reading import (
    ask_at,
    ask_of_chain,
    ask_of_configuration,
    ask_of_documents,
    chains_after,
    erased_among,
    positions_of,
)
from app.audit.store.tree import (
    ask_checkpoint,
    ask_entry_hashes,
    ask_keys,
    mark_exported,
    tiles_of,
    unexported_tenants,
)

__all__ = [
    "ask_at",
    "ask_checkpoint",
    "ask_entry_hashes",
    "ask_keys",
    "ask_last_position",
    "ask_of_chain",
    "ask_of_configuration",
    "ask_of_documents",
    "chains_after",
    "erased_among",
    "mark_exported",
    "positions_of",
    "tiles_of",
    "unexported_tenants",
]
