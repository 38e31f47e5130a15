# `page` needs someone now, and `ticket` within a working day. Every worker reports the gauges of the whole deployment,
# which is why those are read with `max`.
groups:
  - name: attestary-requests
    rules:
      - alert: AttestaryApiErrors
        expr: |
          sum(rate(attestary_http_requests_total{route!~"/health/.*|other", status=~"5.."}[5m]))
          / sum(rate(attestary_http_requests_total{route!~"/health/.*|other"}[5m])) > 0.05
        for: 10m
        labels: {severity: page}
        annotations:
          summary: More than 5% of requests fail.
          runbook: runbooks/database-failover.md
      - alert: AttestaryApiAbsent
        expr: absent(attestary_processes{role="api"} > 0)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: No API process reports.
          runbook: runbooks/database-failover.md
      - alert: AttestaryIdentityProviderUnreachable
        expr: sum(rate(attestary_refusals_total{code="issuer-keys-unavailable"}[5m])) > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: Tokens cannot be checked, because an issuer's keys cannot be fetched.
          runbook: runbooks/identity-provider-failure.md
      - alert: AttestaryDenialsUnusual
        expr: |
          sum by (code) (rate(attestary_refusals_total{status=~"401|403|404", route!="other"}[10m])) > 0.5
          unless
          sum by (code) (rate(attestary_refusals_total{status=~"401|403|404", route!="other"}[10m]))
          <= 5 * sum by (code) (rate(attestary_refusals_total{status=~"401|403|404", route!="other"}[1d] offset 1h))
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.code }} is answered over 30 times a minute, and five times as often as usual."
          runbook: runbooks/cross-tenant-access.md

  - name: attestary-approvals
    rules:
      - alert: AttestarySubmissionsUnroutable
        expr: |
          sum(increase(attestary_compilation_duration_seconds_count{outcome!~"routed|possible-duplicate"}[30m]))
          > clamp_min(0.25 * sum(increase(attestary_compilation_duration_seconds_count[30m])), 10)
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: More than a quarter of submissions cannot be routed.
          runbook: runbooks/accidental-policy-publication.md
      - alert: AttestaryTasksAgeing
        expr: |
          max(attestary_task_oldest_seconds) > 14 * 86400
          and max(attestary_tasks_overdue) >= max(attestary_tasks_overdue offset 30m)
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: A task has waited for two weeks, and the overdue ones are not getting fewer.
          runbook: runbooks/stuck-locks.md
      - alert: AttestaryOverrideUsed
        expr: sum(increase(attestary_events_total{type="overridden"}[30m])) > 0
        labels: {severity: page}
        annotations:
          summary: A document was approved by emergency override.
          runbook: runbooks/emergency-override-review.md
      - alert: AttestaryOverrideUnreviewed
        expr: max(attestary_override_oldest_unreviewed_seconds) > 3 * 86400
        labels: {severity: ticket}
        annotations:
          summary: An override has waited three days for its review.
          runbook: runbooks/emergency-override-review.md

  - name: attestary-events
    rules:
      - alert: AttestaryOutboxStalled
        expr: max by (destination) (attestary_outbox_oldest_unpublished_seconds{destination!="webhook"}) > 300
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Events have waited over five minutes for {{ $labels.destination }}."
          runbook: runbooks/poison-outbox-event.md
      - alert: AttestaryStreamsParked
        expr: max by (destination) (attestary_outbox_failing_streams{state="parked"}) > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value }} documents' events are parked for {{ $labels.destination }}."
          runbook: runbooks/poison-outbox-event.md
      - alert: AttestaryConsumerGap
        expr: attestary_consumer_blocked_documents > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "A consumer cannot fill the gaps in {{ $value }} documents' events."
          runbook: runbooks/consumer-gap.md
      - alert: AttestaryConsumerQuarantine
        expr: attestary_consumer_quarantined_events > 0
        labels: {severity: ticket}
        annotations:
          summary: "A consumer has set {{ $value }} events aside."
          runbook: runbooks/consumer-gap.md
      - alert: AttestaryConsumerLagging
        expr: sum by (consumergroup) (kafka_consumergroup_lag{topic=~"attestation.events.*"}) > 1000
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.consumergroup }} is over 1,000 events behind."
          runbook: runbooks/consumer-gap.md
      - alert: AttestaryApprovalsUnacknowledged
        expr: max(attestary_approval_oldest_unacknowledged_seconds) > 3 * 86400
        labels: {severity: ticket}
        annotations:
          summary: No system has acknowledged an approval of three days ago.
          runbook: runbooks/consumer-gap.md

  - name: attestary-workers
    rules:
      - alert: AttestaryWorkersAbsent
        expr: |
          absent(attestary_census_timestamp_seconds{part="queues"} > time() - 300)
          or absent(attestary_census_timestamp_seconds{part="tenants"} > time() - 1800)
        for: 5m
        labels: {severity: page}
        annotations:
          summary: No worker reports fresh figures, so the alerts on queues are blind.
          runbook: runbooks/database-failover.md
      - alert: AttestaryJobsLate
        expr: max by (kind) (attestary_job_delay_seconds{kind!="scan-attachment-belatedly"}) > 600
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "Jobs of the kind {{ $labels.kind }} are over ten minutes late."
          runbook: runbooks/stuck-locks.md
      - alert: AttestaryJobsFailed
        expr: sum by (kind) (increase(attestary_job_attempts_total{outcome="failed"}[1h])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "Jobs of the kind {{ $labels.kind }} have used up their attempts."
          runbook: runbooks/stuck-locks.md
      - alert: AttestaryNotificationsFailing
        expr: |
          sum by (channel) (rate(attestary_notifications_total{outcome="retried"}[15m]))
          > sum by (channel) (rate(attestary_notifications_total{outcome="sent"}[15m]))
        for: 20m
        labels: {severity: ticket}
        annotations:
          summary: "Most attempts to notify by {{ $labels.channel }} fail."
          runbook: runbooks/notification-provider-outage.md
      - alert: AttestaryNotificationRetriesExhausted
        expr: sum by (channel) (increase(attestary_notifications_total{outcome="failed"}[1h])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "Notifications by {{ $labels.channel }} have been given up."
          runbook: runbooks/notification-provider-outage.md

  - name: attestary-files
    rules:
      - alert: AttestaryStorageUnavailable
        expr: |
          sum(rate(attestary_refusals_total{code="storage-unavailable"}[5m])) > 0
          or sum(rate(attestary_scans_total{result="storage-unavailable"}[5m])) > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: Files cannot be stored or read.
          runbook: runbooks/object-storage-outage.md
      - alert: AttestaryScanBacklog
        expr: max(attestary_scan_oldest_seconds) > 900
        for: 5m
        labels: {severity: page}
        annotations:
          summary: A file has waited 15 minutes for its scan, and its document cannot be submitted.
          runbook: runbooks/malware-detection.md
      - alert: AttestaryMalwareFound
        expr: sum(increase(attestary_scans_total{result="infected"}[1h])) > 0
        labels: {severity: ticket}
        annotations:
          summary: The scanner has found malware. The file is withheld.
          runbook: runbooks/malware-detection.md

  - name: attestary-database
    rules:
      - alert: AttestaryDatabaseUnavailable
        expr: |
          sum(rate(attestary_db_failures_total{cause!~"Deadlock.*|Serialization.*|LockNot.*|Query.*|Tenant.*"}[5m]))
          > 0.05
        for: 5m
        labels: {severity: page}
        annotations:
          summary: Transactions get no connection, or lose it.
          runbook: runbooks/database-failover.md
      - alert: AttestaryDatabasePoolSaturated
        expr: rate(attestary_db_pool_wait_seconds_sum[5m]) / rate(attestary_db_pool_wait_seconds_count[5m]) > 0.25
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "Transactions in {{ $labels.instance }} wait a quarter of a second for a connection, on average."
          runbook: runbooks/stuck-locks.md
      - alert: AttestaryLockWaits
        expr: |
          max(attestary_db_longest_lock_wait_seconds) > 10
          or sum(rate(attestary_db_failures_total{cause="LockNotAvailable"}[5m])) > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: Statements keep waiting for locks.
          runbook: runbooks/stuck-locks.md
      - alert: AttestaryReplicaLagging
        expr: pg_replication_lag_seconds > 300
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "The replica {{ $labels.instance }} is over five minutes behind."
          runbook: runbooks/database-failover.md

  - name: attestary-recovery
    rules:
      - alert: AttestaryReconciliationMismatch
        expr: |
          max by (check) (
            attestary_reconciliation_findings{check=~"stalled-run|unannounced-approval|task-without-decision|missing-blob"}
          ) > 0
        labels: {severity: page}
        annotations:
          summary: "The records contradict each other: {{ $labels.check }}."
          runbook: runbooks/consumer-gap.md
      - alert: AttestaryReconciliationFindings
        expr: |
          max by (check) (
            attestary_reconciliation_findings{check!~"stalled-run|unannounced-approval|task-without-decision|missing-blob"}
          ) > 0
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "Reconciliation keeps finding {{ $labels.check }}."
          runbook: runbooks/consumer-gap.md
      - alert: AttestaryReconciliationStale
        expr: |
          time() - min(attestary_reconciliation_timestamp_seconds) > 7 * 3600
          or max(attestary_reconciliation_unchecked_tenants) > 0
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: Some tenants are not being reconciled.
          runbook: runbooks/consumer-gap.md
      - alert: AttestaryBackupFailed
        expr: |
          max(attestary_recovery_run_timestamp_seconds{kind="backup", outcome="failed"})
          > max(attestary_recovery_run_timestamp_seconds{kind="backup", outcome="succeeded"})
        labels: {severity: ticket}
        annotations:
          summary: The latest backup failed.
          runbook: runbooks/backup-restore.md
      - alert: AttestaryBackupStale
        expr: time() - max(attestary_recovery_run_timestamp_seconds{kind="backup", outcome="succeeded"}) > 26 * 3600
        for: 30m
        labels: {severity: page}
        annotations:
          summary: No backup has succeeded for 26 hours.
          runbook: runbooks/backup-restore.md
      - alert: AttestaryRestoreTestFailed
        expr: |
          max(attestary_recovery_run_timestamp_seconds{kind="restore-test", outcome="failed"})
          > max(attestary_recovery_run_timestamp_seconds{kind="restore-test", outcome="succeeded"})
        labels: {severity: page}
        annotations:
          summary: The latest restore test failed, so the backups may be of no use.
          runbook: runbooks/backup-restore.md
      - alert: AttestaryRestoreTestStale
        expr: |
          time() - max(attestary_recovery_run_timestamp_seconds{kind="restore-test", outcome="succeeded"}) > 35 * 86400
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: No restore test has succeeded for five weeks.
          runbook: runbooks/backup-restore.md
      - alert: AttestaryRestoreTooSlow
        expr: max(attestary_restore_test_duration_seconds) > 4 * 3600
        labels: {severity: ticket}
        annotations:
          summary: The latest restore test took longer than the four hours that a recovery may take.
          runbook: runbooks/backup-restore.md
      - alert: AttestaryRecoveryPointAtRisk
        expr: min(pg_stat_archiver_last_archive_age) > 900 and sum(increase(attestary_events_total[15m])) > 0
        for: 10m
        labels: {severity: page}
        annotations:
          summary: Documents change, and no WAL has been archived for 15 minutes.
          runbook: runbooks/backup-restore.md
      - alert: AttestaryPublishingHeld
        expr: max(attestary_outbox_held_feeds) > 0
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: Events, payment releases and timers are still held back after a restore.
          runbook: runbooks/backup-restore.md
