"""Opens what the database holds, by the format in docs/operations/encryption.md and with none of the product's code."""

import hmac
from uuid import UUID

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.keywrap import aes_key_unwrap

from tests.support.deployment import MASTER_KEY

# The sealed column of each table, and the purpose of a row's value.
SEALED = {
    "contents": ("body", lambda row: f"content:{row.id}"),
    "document_drafts": ("body", lambda row: f"draft:{row.document_id}"),
    "document_summaries": ("body", lambda row: f"summary:{row.document_id}"),
    "idempotency_keys": ("response_body", lambda row: f"response:{row.key_sha256.hex()}"),
    "attachments": ("file_key", lambda row: f"file-key:{row.id}"),
}
_data_keys = {}


def unsealed(deployment, tenant_id, purpose, sealed):
    key_id = UUID(bytes=sealed[1:17])
    if key_id not in _data_keys:
        (row,) = deployment.sql("select wrapped from data_keys where (tenant_id, id) = (%s, %s)", tenant_id, key_id)
        wrapping = hmac.digest(bytes.fromhex(MASTER_KEY), b"wrap\0" + tenant_id.bytes + key_id.bytes, "sha256")
        _data_keys[key_id] = aes_key_unwrap(wrapping, row.wrapped)
    key = hmac.digest(_data_keys[key_id], b"value\0" + sealed[:41], "sha256")
    return AESGCM(key).decrypt(bytes(12), sealed[41:], tenant_id.bytes + purpose.encode())


def in_clear(deployment, table, rows):
    """A value that a test has overwritten with JSON is left as it is."""
    if table not in SEALED:
        return rows
    column, purpose = SEALED[table]
    return [
        row._replace(**{column: unsealed(deployment, row.tenant_id, purpose(row), value)})
        if row.key_id and (value := getattr(row, column)) and value[0] == 1
        else row
        for row in rows
    ]
