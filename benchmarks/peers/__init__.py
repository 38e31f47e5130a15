"""Other workflow engines, each behind the least HTTP service that does the benchmark's job.

All of them speak alike. `POST /documents` takes an invoice, and answers with the path of its first approval in `next`.
A `POST` there by the step's approver decides it, and answers with the path of the one after. Anyone else gets 403.

The `with_*` modules run in an environment of their own, pinned in requirements.txt. To renew that:
`uv pip compile --universal --python-version 3.11 --no-header --no-annotate -U -o requirements.txt requirements.in`

None of them has tenants or row security, a directory, a policy to compile, authority limits, separation of duties,
delegations, sealed versions, stored responses to replay, a hash-chained audit, an outbox, encryption, a request log or
metrics. Each module's docstring says what it does keep.
"""
