"""Storage and the scanner, from the settings."""

import os
from collections.abc import Iterator
from pathlib import Path

from app.attachments.blobs import Blobs
from app.attachments.clamd import Address, address_of
from app.attachments.objects import Bucket
from app.attachments.service.storing import Storage
from app.wiring.settings import NO_SCANNER, Settings, variable

_OF_A_BUCKET = ("s3_bucket", "s3_endpoint", "s3_access_key_id", "s3_secret_access_key")


def storage(settings: Settings) -> Storage:
    return Storage(blobs(settings), scanned=scanner(settings) is not None)


def blobs(settings: Settings) -> Blobs:
    return Blobs(place(settings))


def place(settings: Settings) -> Path | Bucket:
    if settings.storage_dir:
        return settings.storage_dir.absolute()
    name, endpoint, key, secret = (getattr(settings, field) for field in _OF_A_BUCKET)
    assert all((name, endpoint, key, secret)), "the command's checks do not require storage"
    return Bucket(endpoint, name, settings.s3_region, key, secret.get_secret_value())


def scanner(settings: Settings) -> Address | None:
    assert settings.scanner is not None, "the command's checks do not require a choice of scanner"
    return None if settings.scanner == NO_SCANNER else address_of(settings.scanner)


def storage_faults(settings: Settings) -> Iterator[str]:
    unset = [variable(field) for field in _OF_A_BUCKET if not getattr(settings, field)]
    folder, names_bucket = settings.storage_dir, len(unset) < len(_OF_A_BUCKET)
    if folder and names_bucket:
        yield "ATTESTARY_STORAGE_DIR is set along with a bucket. Unset it, or the ATTESTARY_S3_* variables."
    elif names_bucket:
        yield from (f"{name} is not set. A bucket needs its name, its endpoint and both keys." for name in unset)
    # Never created: a missing folder is more often a volume that is not mounted than a wish for a new one.
    elif folder and not (os.access(folder, os.R_OK | os.W_OK | os.X_OK) and folder.is_dir()):
        yield f"ATTESTARY_STORAGE_DIR is not a folder that this user can write in. Create {folder}, or name another."


def storage_named(settings: Settings) -> Iterator[str]:
    if not settings.storage_dir and not any(getattr(settings, field) for field in _OF_A_BUCKET):
        yield "ATTESTARY_STORAGE_DIR is not set. Name a folder for files, or a bucket with ATTESTARY_S3_*."
