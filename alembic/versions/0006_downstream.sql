-- Acknowledgements, remediation cases and payment releases.

alter table documents
    add column payment_state text default 'NONE' not null,
    add constraint documents_payment_state_known check (payment_state in ('NONE', 'RELEASED', 'VOIDED', 'PAID')),
    add constraint documents_payment_needs_approval check (payment_state in ('NONE', 'VOIDED') or state = 'APPROVED');
create index documents_unacknowledged on documents (tenant_id, id)
    where state = 'APPROVED' and downstream_state = 'NOT_STARTED';
create index documents_midway on documents (tenant_id, id)
    where state = 'APPROVED' and downstream_state <> 'NOT_STARTED' and payment_state <> 'PAID';
create trigger paid_for_good before update of payment_state on documents for each row
    when (old.payment_state = 'PAID' and new.payment_state <> 'PAID') execute function refuse_change();

CREATE TABLE payment_claims (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    document_id UUID NOT NULL,
    document_version_id UUID NOT NULL,
    released BOOLEAN NOT NULL,
    proposal_id UUID,
    proposal_version_id UUID,
    line_no INTEGER,
    CONSTRAINT payment_claims_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT payment_claims_version_fk FOREIGN KEY(tenant_id, document_version_id, document_id) REFERENCES document_versions (tenant_id, id, document_id),
    CONSTRAINT payment_claims_proposal_fk FOREIGN KEY(tenant_id, proposal_version_id, proposal_id) REFERENCES document_versions (tenant_id, id, document_id),
    CONSTRAINT payment_claims_line_whole CHECK (num_nulls(proposal_id, proposal_version_id, line_no) in (0, 3)),
    CONSTRAINT payment_claims_line_or_release CHECK (released or proposal_id is not null)
);
CREATE INDEX payment_claims_by_document ON payment_claims (tenant_id, document_id);
CREATE INDEX payment_claims_by_line ON payment_claims (tenant_id, proposal_id, line_no);

CREATE TABLE payment_releases (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    document_id UUID NOT NULL,
    document_version_id UUID NOT NULL,
    line_no INTEGER,
    paid_document_id UUID NOT NULL,
    paid_version_id UUID NOT NULL,
    payment_ref_sha256 BYTEA NOT NULL,
    amount NUMERIC(20, 4),
    currency TEXT,
    approved_amount NUMERIC(20, 4),
    line_amount NUMERIC(20, 4),
    released_at TIMESTAMP WITH TIME ZONE NOT NULL,
    released_by_membership_id UUID NOT NULL,
    voided_at TIMESTAMP WITH TIME ZONE,
    voided_by_membership_id UUID,
    CONSTRAINT payment_releases_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT payment_releases_payment_ref_sha256_length CHECK (octet_length(payment_ref_sha256) = 32),
    CONSTRAINT payment_releases_released_by_fk FOREIGN KEY(tenant_id, released_by_membership_id) REFERENCES memberships (tenant_id, id),
    CONSTRAINT payment_releases_voided_by_fk FOREIGN KEY(tenant_id, voided_by_membership_id) REFERENCES memberships (tenant_id, id),
    CONSTRAINT payment_releases_version_fk FOREIGN KEY(tenant_id, document_version_id, document_id) REFERENCES document_versions (tenant_id, id, document_id),
    CONSTRAINT payment_releases_paid_fk FOREIGN KEY(tenant_id, paid_version_id, paid_document_id) REFERENCES document_versions (tenant_id, id, document_id),
    CONSTRAINT payment_releases_positive CHECK (amount > 0 and amount <> 'NaN' and (amount is null) = (currency is null)),
    CONSTRAINT payment_releases_capped CHECK ((amount is null) = (approved_amount is null and line_amount is null)),
    CONSTRAINT payment_releases_through_a_line CHECK (line_no > 0 and (paid_document_id = document_id or line_no is not null)),
    CONSTRAINT payment_releases_voided_by_someone CHECK ((voided_at is null) = (voided_by_membership_id is null))
);
CREATE INDEX payment_releases_by_document ON payment_releases (tenant_id, document_id, id);
CREATE INDEX payment_releases_by_paid ON payment_releases (tenant_id, paid_document_id, id);
CREATE UNIQUE INDEX payment_releases_ref ON payment_releases (tenant_id, document_id, line_no, payment_ref_sha256) NULLS NOT DISTINCT;

CREATE TABLE downstream_acknowledgements (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    document_id UUID NOT NULL,
    document_version_id UUID NOT NULL,
    workflow_instance_id UUID NOT NULL,
    event_id UUID NOT NULL,
    state TEXT NOT NULL,
    outcome TEXT NOT NULL,
    received_at TIMESTAMP WITH TIME ZONE NOT NULL,
    sent_by_membership_id UUID NOT NULL,
    CONSTRAINT downstream_acknowledgements_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT downstream_acknowledgements_sent_by_fk FOREIGN KEY(tenant_id, sent_by_membership_id) REFERENCES memberships (tenant_id, id),
    CONSTRAINT downstream_acknowledgements_version_fk FOREIGN KEY(tenant_id, document_version_id, document_id) REFERENCES document_versions (tenant_id, id, document_id),
    CONSTRAINT downstream_acknowledgements_workflow_fk FOREIGN KEY(tenant_id, workflow_instance_id, document_id) REFERENCES workflow_instances (tenant_id, id, document_id),
    CONSTRAINT downstream_acknowledgements_event_fk FOREIGN KEY(tenant_id, event_id) REFERENCES outbox_events (tenant_id, id),
    CONSTRAINT downstream_acknowledgements_outcome_known CHECK (outcome in ('APPLIED', 'REPEATED', 'BACKWARD', 'LATE', 'NOT_APPROVED', 'SETTLED'))
);
CREATE INDEX downstream_acknowledgements_by_document ON downstream_acknowledgements (tenant_id, document_id, id);

CREATE TABLE remediation_cases (
    tenant_id UUID NOT NULL,
    id UUID NOT NULL,
    document_id UUID NOT NULL,
    workflow_instance_id UUID NOT NULL,
    cause TEXT NOT NULL,
    acknowledgement_id UUID NOT NULL,
    state TEXT NOT NULL,
    retry_count INTEGER NOT NULL,
    opened_at TIMESTAMP WITH TIME ZONE NOT NULL,
    updated_at TIMESTAMP WITH TIME ZONE NOT NULL,
    CONSTRAINT remediation_cases_pk PRIMARY KEY (tenant_id, id),
    CONSTRAINT remediation_cases_workflow_fk FOREIGN KEY(tenant_id, workflow_instance_id, document_id) REFERENCES workflow_instances (tenant_id, id, document_id),
    CONSTRAINT remediation_cases_acknowledgement_fk FOREIGN KEY(tenant_id, acknowledgement_id) REFERENCES downstream_acknowledgements (tenant_id, id),
    CONSTRAINT remediation_cases_cause_known CHECK (cause in ('FAILED', 'PAID_WITHOUT_APPROVAL')),
    CONSTRAINT remediation_cases_state_known CHECK (state in ('OPEN', 'RETRYING', 'RECOVERED', 'CLOSED'))
);
CREATE INDEX remediation_cases_by_document ON remediation_cases (tenant_id, document_id, id);
CREATE INDEX remediation_cases_by_state ON remediation_cases (tenant_id, state, id);
CREATE UNIQUE INDEX remediation_cases_one_unresolved ON remediation_cases (tenant_id, workflow_instance_id, cause) WHERE state in ('OPEN', 'RETRYING');


call guard_tenant_table('payment_claims', 'insert, delete');
call guard_append_only('downstream_acknowledgements');
call guard_tenant_table('remediation_cases', 'insert, update');
create trigger outcome_is_final before update on remediation_cases for each row
    when (old.state not in ('OPEN', 'RETRYING')) execute function refuse_change();

call guard_append_only(
    'payment_releases', '{voided_at,voided_by_membership_id,amount,currency,approved_amount,line_amount}'
);
grant update (voided_at, voided_by_membership_id) on payment_releases to attestary_app;
grant update (amount, currency, approved_amount, line_amount) on payment_releases to attestary_eraser;
create trigger voided_once before update of voided_at, voided_by_membership_id on payment_releases for each row
    when (old.voided_at is not null) execute function refuse_change();
create trigger only_erased before update of amount, currency, approved_amount, line_amount on payment_releases
    for each row when (new.amount is not null) execute function refuse_change();

-- A second line of defence, which holds even for a writer that took no locks. A restricted document has no plain
-- amounts to add up, so for it only the first half applies.
create function refuse_unapproved_release() returns trigger language plpgsql as $$
declare
    broken text;
    concerned record;
begin
    for concerned in
        select d.state = 'APPROVED' and d.current_version_id = named.version_id
               and not d.on_hold and not d.has_unsafe_file and d.payment_state <> 'PAID' as payable
          from (select tenant_id, document_id, document_version_id as version_id from added
                union select tenant_id, paid_document_id, paid_version_id from added) named
          join documents d on (d.tenant_id, d.id) = (named.tenant_id, named.document_id)
         order by d.id for no key update of d
    loop
        if not concerned.payable then
            broken := 'payment_releases_approved';
        end if;
    end loop;
    if exists (
        select from (select distinct tenant_id, paid_document_id from added) n
         where (select sum(r.amount) > min(r.approved_amount) from payment_releases r
                 where (r.tenant_id, r.paid_document_id) = (n.tenant_id, n.paid_document_id) and r.voided_at is null)
    ) or exists (
        select from added n
         where (select sum(r.amount) > min(r.line_amount) from payment_releases r
                 where (r.tenant_id, r.document_id, r.line_no) = (n.tenant_id, n.document_id, n.line_no)
                   and r.voided_at is null)
    ) then
        broken := coalesce(broken, 'payment_releases_within_approval');
    end if;
    if broken is not null then
        raise exception 'The release is not covered by an approval'
            using errcode = 'integrity_constraint_violation', constraint = broken, table = tg_table_name;
    end if;
    return null;
end $$;
create trigger within_approval after insert on payment_releases referencing new table as added
    for each statement execute function refuse_unapproved_release();
