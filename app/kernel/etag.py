"""Entity tags such as "workflow:4", which guard a command against a stale reader."""

from dataclasses import dataclass

from app.kernel.refusal import StaleVersion


@dataclass(frozen=True, slots=True)
class Tag:
    kind: str
    version: int

    def __str__(self) -> str:
        return f'"{self.kind}:{self.version}"'

    def require(self, current: "Tag") -> None:
        if self != current:
            raise StaleVersion(
                f"The {current.kind} has changed since you read it. Read it again and send its current ETag.",
                headers={"ETag": str(current)},
                currentVersion=current.version,
                etag=str(current),
            )
