import os
from uuid import uuid4

import pytest

from app.db import secrets
from app.db.keyring import Altered, DataKeyMissing, MasterKeyMissing
from tests.support.deployment import MASTER_KEY

SECRET = b"whsec_correct horse"


@pytest.fixture
def db(deployment):
    with deployment.database() as db:
        yield db


def sealed_in(db, tenant):
    return db.run(tenant, lambda tx: secrets.seal(tx, "test:1", SECRET))


def opened_in(db, tenant, sealed, purpose="test:1"):
    return db.run(tenant, lambda tx: secrets.unseal(tx, purpose, sealed), snapshot=True)


def test_another_process_opens_a_secret_also_after_the_data_key_is_replaced(deployment, db):
    tenant = uuid4()
    first = sealed_in(db, tenant)
    newer = db.run(tenant, secrets.add_key)
    second = sealed_in(db, tenant)

    assert SECRET not in first
    assert secrets.key_id_of(first) != secrets.key_id_of(second) == newer.id
    with deployment.database("worker", master_keys=[os.urandom(32), bytes.fromhex(MASTER_KEY)]) as other:
        assert [opened_in(other, tenant, each) for each in (first, second)] == [SECRET, SECRET]


def test_a_secret_opens_for_no_other_purpose_tenant_or_master_key(deployment, db):
    tenant, thief = uuid4(), uuid4()
    sealed = sealed_in(db, tenant)

    with pytest.raises(Altered):
        opened_in(db, tenant, sealed, "test:2")
    with pytest.raises(DataKeyMissing):
        opened_in(db, thief, sealed)
    deployment.sql(
        """insert into data_keys select %s, id, generation, master_key_id, wrapped, created_at
             from data_keys where tenant_id = %s""",
        thief,
        tenant,
    )
    with pytest.raises(Altered):
        opened_in(db, thief, sealed)
    with deployment.database(master_keys=[os.urandom(32)]) as other, pytest.raises(MasterKeyMissing):
        opened_in(other, tenant, sealed)


def test_no_byte_of_a_sealed_value_can_be_changed_or_cut_off(db):
    tenant = uuid4()
    sealed = sealed_in(db, tenant)

    def try_each(tx):
        for at in range(len(sealed)):
            for damaged in (sealed[:at], sealed[:at] + bytes([sealed[at] ^ 1]) + sealed[at + 1 :]):
                with pytest.raises((Altered, DataKeyMissing)):
                    secrets.unseal(tx, "test:1", damaged)

    db.run(tenant, try_each)


def test_a_first_key_that_was_rolled_back_seals_nothing_later(deployment, db):
    tenant = uuid4()

    def refused(tx):
        secrets.seal(tx, "test:1", SECRET)
        raise LookupError

    with pytest.raises(LookupError):
        db.run(tenant, refused)
    sealed = sealed_in(db, tenant)

    assert deployment.sql("select id from data_keys where tenant_id = %s", tenant) == [(secrets.key_id_of(sealed),)]
