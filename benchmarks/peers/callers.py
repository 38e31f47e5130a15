"""The caller, for the peers that FastAPI serves."""

from typing import Annotated

from fastapi import Depends, HTTPException, Request

from benchmarks.peers.tokens import subject_of


async def _caller(request: Request) -> str:
    if subject := subject_of(request.headers.get("Authorization", "")):
        return subject
    raise HTTPException(401)


Caller = Annotated[str, Depends(_caller)]
