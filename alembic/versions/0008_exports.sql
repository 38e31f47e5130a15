-- Audit search and exports.

-- An entry enters these only when a worker gives it its position, so no command pays for them.
CREATE INDEX audit_events_by_time ON audit_events (tenant_id, occurred_at, sequence_no) WHERE sequence_no is not null;
CREATE INDEX audit_events_by_actor ON audit_events (tenant_id, actor_membership_id, sequence_no) WHERE sequence_no is not null;
CREATE INDEX audit_events_by_action ON audit_events (tenant_id, action, sequence_no) WHERE sequence_no is not null;
CREATE INDEX audit_events_by_request ON audit_events (tenant_id, request_id, sequence_no) WHERE sequence_no is not null;

CREATE TABLE exports (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    requested_by_membership_id UUID NOT NULL,
    report TEXT NOT NULL,
    format TEXT NOT NULL,
    purpose TEXT NOT NULL,
    filters JSONB NOT NULL,
    entities TEXT[],
    clearances TEXT[] NOT NULL,
    created_at TIMESTAMP WITH TIME ZONE NOT NULL,
    expires_at TIMESTAMP WITH TIME ZONE NOT NULL,
    erasures INTEGER NOT NULL,
    object_key TEXT,
    file_key BYTEA,
    totals BYTEA,
    size_bytes BIGINT,
    sha256 BYTEA,
    removal TEXT,
    CONSTRAINT exports_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT exports_requested_by_fk FOREIGN KEY(tenant_id, requested_by_membership_id) REFERENCES memberships (tenant_id, id),
    CONSTRAINT exports_operation_fk FOREIGN KEY(tenant_id, id) REFERENCES operations (tenant_id, id),
    CONSTRAINT exports_format_known CHECK (format in ('CSV', 'XLSX', 'JSONL')),
    CONSTRAINT exports_removal_known CHECK (removal in ('EXPIRED', 'DELETED', 'ERASED')),
    CONSTRAINT exports_written_whole CHECK (num_nulls(object_key, size_bytes, sha256) in (0, 3)),
    CONSTRAINT exports_readable_until_removed CHECK (num_nulls(file_key, totals) = case when object_key is not null and removal is null then 0 else 2 end)
);
CREATE INDEX exports_of_member ON exports (tenant_id, requested_by_membership_id, id);

CREATE TABLE export_documents (
    tenant_id UUID NOT NULL,
    export_id UUID NOT NULL,
    document_id UUID NOT NULL,
    CONSTRAINT export_documents_pk PRIMARY KEY (tenant_id, export_id, document_id)
);
CREATE INDEX export_documents_by_document ON export_documents (tenant_id, document_id);

call guard_tenant_table('exports', 'insert, update');
call guard_tenant_table('export_documents', 'insert, delete');
-- Erasing a document takes the key of every export that holds it, and queues the deletion of the file.
grant update (clearances, erasures, object_key, file_key, totals, size_bytes, sha256, removal) on exports to attestary_eraser;
grant insert on jobs to attestary_eraser;
