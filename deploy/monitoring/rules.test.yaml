# promtool test rules deploy/monitoring/rules.test.yaml
# In each scene the first hour stays just short of the thresholds, and the second goes past them.
rule_files: [slos.yaml, alerts.yaml]
evaluation_interval: 5m
tests:
  - name: requests
    interval: 1m
    input_series:
      - series: attestary_http_requests_total{route="/a", status="200"}
        values: 0+1000x120
      - series: attestary_http_requests_total{route="/a", status="503"}
        values: 0+40x60 2470+70x59
      - series: attestary_http_requests_total{route="/health/ready", status="503"}
        values: 0+500x120
      - series: attestary_processes{role="api"}
        values: 2x60 0x60
      - series: attestary_refusals_total{route="/a", status="503", code="issuer-keys-unavailable"}
        values: 0x50 1x9 1+5x60
      - series: attestary_refusals_total{route="/a", status="403", code="missing-role"}
        values: 0+20x60 1500+300x59
    promql_expr_test:
      - expr: &requests count by (alertname) (ALERTS{alertstate="firing", alertname=~"Attestary(ApiErrors|ApiAbsent|IdentityProviderUnreachable|DenialsUnusual)"})
        eval_time: 60m
        exp_samples: []
      - expr: *requests
        eval_time: 120m
        exp_samples:
          - {labels: '{alertname="AttestaryApiErrors"}', value: 1}
          - {labels: '{alertname="AttestaryApiAbsent"}', value: 1}
          - {labels: '{alertname="AttestaryIdentityProviderUnreachable"}', value: 1}
          - {labels: '{alertname="AttestaryDenialsUnusual"}', value: 1}

  - name: approvals
    interval: 1m
    input_series:
      - series: attestary_compilation_duration_seconds_count{outcome="routed"}
        values: 0+10x120
      - series: attestary_compilation_duration_seconds_count{outcome="no-matching-rule"}
        values: 0+2x60 125+5x59
      - series: attestary_task_oldest_seconds
        values: 1200000x60 1300000x60
      - series: attestary_tasks_overdue
        values: 5x120
      - series: attestary_events_total{type="overridden"}
        values: 3x100 4x20
      - series: attestary_events_total{type="approved"}
        values: 0+9x120
      - series: attestary_override_oldest_unreviewed_seconds
        values: 250000x60 270000x60
    promql_expr_test:
      - expr: &approvals count by (alertname) (ALERTS{alertstate="firing", alertname=~"Attestary(SubmissionsUnroutable|TasksAgeing|OverrideUsed|OverrideUnreviewed)"})
        eval_time: 60m
        exp_samples: []
      - expr: *approvals
        eval_time: 120m
        exp_samples:
          - {labels: '{alertname="AttestarySubmissionsUnroutable"}', value: 1}
          - {labels: '{alertname="AttestaryTasksAgeing"}', value: 1}
          - {labels: '{alertname="AttestaryOverrideUsed"}', value: 1}
          - {labels: '{alertname="AttestaryOverrideUnreviewed"}', value: 1}

  - name: events
    interval: 1m
    input_series:
      - series: attestary_outbox_oldest_unpublished_seconds{destination="kafka"}
        values: 280x60 320x60
      - series: attestary_outbox_oldest_unpublished_seconds{destination="webhook"}
        values: 9000x120
      - series: attestary_outbox_failing_streams{destination="kafka", state="parked"}
        values: 0x60 1x60
      - series: attestary_outbox_failing_streams{destination="kafka", state="retrying"}
        values: 7x120
      - series: attestary_consumer_blocked_documents
        values: 0x56 1x63
      - series: attestary_consumer_quarantined_events
        values: 0x60 1x60
      - series: kafka_consumergroup_lag{consumergroup="erp", topic="attestation.events.v1"}
        values: 900x60 1100x60
      - series: kafka_consumergroup_lag{consumergroup="erp", topic="orders"}
        values: 5000x120
      - series: attestary_approval_oldest_unacknowledged_seconds
        values: 250000x60 270000x60
    promql_expr_test:
      - expr: &events count by (alertname) (ALERTS{alertstate="firing", alertname=~"Attestary(OutboxStalled|StreamsParked|ConsumerGap|ConsumerQuarantine|ConsumerLagging|ApprovalsUnacknowledged)"})
        eval_time: 60m
        exp_samples: []
      - expr: *events
        eval_time: 120m
        exp_samples:
          - {labels: '{alertname="AttestaryOutboxStalled"}', value: 1}
          - {labels: '{alertname="AttestaryStreamsParked"}', value: 1}
          - {labels: '{alertname="AttestaryConsumerGap"}', value: 1}
          - {labels: '{alertname="AttestaryConsumerQuarantine"}', value: 1}
          - {labels: '{alertname="AttestaryConsumerLagging"}', value: 1}
          - {labels: '{alertname="AttestaryApprovalsUnacknowledged"}', value: 1}

  - name: workers
    interval: 1m
    input_series:
      - series: attestary_census_timestamp_seconds{part="queues"}
        values: 0+60x60 3600x60
      - series: attestary_census_timestamp_seconds{part="tenants"}
        values: 0+60x120
      - series: attestary_job_delay_seconds{kind="step-timer"}
        values: 550x60 650x60
      - series: attestary_job_delay_seconds{kind="scan-attachment-belatedly"}
        values: 90000x120
      - series: attestary_job_attempts_total{kind="erasure", outcome="failed"}
        values: 3x100 4x20
      - series: attestary_job_attempts_total{kind="erasure", outcome="retried"}
        values: 0+1x120
      - series: attestary_notifications_total{channel="email", outcome="sent"}
        values: 0+10x60 600+0x59
      - series: attestary_notifications_total{channel="email", outcome="retried"}
        values: 0+3x120
      - series: attestary_notifications_total{channel="email", outcome="failed"}
        values: 3x100 4x20
    promql_expr_test:
      - expr: &workers count by (alertname) (ALERTS{alertstate="firing", alertname=~"Attestary(WorkersAbsent|JobsLate|JobsFailed|NotificationsFailing|NotificationRetriesExhausted)"})
        eval_time: 60m
        exp_samples: []
      - expr: *workers
        eval_time: 120m
        exp_samples:
          - {labels: '{alertname="AttestaryWorkersAbsent"}', value: 1}
          - {labels: '{alertname="AttestaryJobsLate"}', value: 1}
          - {labels: '{alertname="AttestaryJobsFailed"}', value: 1}
          - {labels: '{alertname="AttestaryNotificationsFailing"}', value: 1}
          - {labels: '{alertname="AttestaryNotificationRetriesExhausted"}', value: 1}

  - name: files
    interval: 1m
    input_series:
      - series: attestary_scans_total{result="storage-unavailable"}
        values: 0x57 1x2 1+2x60
      - series: attestary_scans_total{result="clean"}
        values: 0+5x120
      - series: attestary_scans_total{result="infected"}
        values: 3x100 4x20
      - series: attestary_scan_oldest_seconds
        values: 850x60 950x60
    promql_expr_test:
      - expr: &files count by (alertname) (ALERTS{alertstate="firing", alertname=~"Attestary(StorageUnavailable|ScanBacklog|MalwareFound)"})
        eval_time: 60m
        exp_samples: []
      - expr: *files
        eval_time: 120m
        exp_samples:
          - {labels: '{alertname="AttestaryStorageUnavailable"}', value: 1}
          - {labels: '{alertname="AttestaryScanBacklog"}', value: 1}
          - {labels: '{alertname="AttestaryMalwareFound"}', value: 1}

  - name: the database
    interval: 1m
    input_series:
      - series: attestary_db_failures_total{cause="PoolTimeout"}
        values: 0+1x60 80+20x59
      - series: attestary_db_failures_total{cause="DeadlockDetected"}
        values: 0+10x120
      - series: attestary_db_pool_wait_seconds_count
        values: 0+100x120
      - series: attestary_db_pool_wait_seconds_sum
        values: 0+20x60 1230+30x59
      - series: attestary_db_longest_lock_wait_seconds
        values: 8x60 15x60
      - series: pg_replication_lag_seconds
        values: 250x60 350x60
    promql_expr_test:
      - expr: &database count by (alertname) (ALERTS{alertstate="firing", alertname=~"Attestary(DatabaseUnavailable|DatabasePoolSaturated|LockWaits|ReplicaLagging)"})
        eval_time: 60m
        exp_samples: []
      - expr: *database
        eval_time: 120m
        exp_samples:
          - {labels: '{alertname="AttestaryDatabaseUnavailable"}', value: 1}
          - {labels: '{alertname="AttestaryDatabasePoolSaturated"}', value: 1}
          - {labels: '{alertname="AttestaryLockWaits"}', value: 1}
          - {labels: '{alertname="AttestaryReplicaLagging"}', value: 1}

  - name: reconciliation
    interval: 1m
    input_series:
      - series: attestary_reconciliation_findings{check="missing-blob"}
        values: 0x60 1x60
      - series: attestary_reconciliation_findings{check="blocked-run"}
        values: 0x45 2x74
      - series: attestary_reconciliation_timestamp_seconds{check="missing-blob"}
        values: -21000x120
    promql_expr_test:
      - expr: &reconciliation count by (alertname) (ALERTS{alertstate="firing", alertname=~"Attestary(ReconciliationMismatch|ReconciliationFindings|ReconciliationStale)"})
        eval_time: 60m
        exp_samples: []
      - expr: *reconciliation
        eval_time: 120m
        exp_samples:
          - {labels: '{alertname="AttestaryReconciliationMismatch"}', value: 1}
          - {labels: '{alertname="AttestaryReconciliationFindings"}', value: 1}
          - {labels: '{alertname="AttestaryReconciliationStale"}', value: 1}

  - name: recovery
    interval: 1m
    input_series:
      - series: attestary_recovery_run_timestamp_seconds{kind="backup", outcome="succeeded"}
        values: -89400x120
      - series: attestary_recovery_run_timestamp_seconds{kind="backup", outcome="failed"}
        values: -200000x60 3660x60
      - series: attestary_recovery_run_timestamp_seconds{kind="restore-test", outcome="succeeded"}
        values: -3019800x120
      - series: attestary_recovery_run_timestamp_seconds{kind="restore-test", outcome="failed"}
        values: -4000000x60 3660x60
      - series: attestary_restore_test_duration_seconds
        values: 14000x60 15000x60
      - series: pg_stat_archiver_last_archive_age
        values: 2000x120
      - series: attestary_events_total{type="approved"}
        values: 0+0x60 3+3x59
      - series: attestary_outbox_held_feeds
        values: 0x45 1x74
    promql_expr_test:
      - expr: &recovery count by (alertname) (ALERTS{alertstate="firing", alertname=~"Attestary(BackupFailed|BackupStale|RestoreTestFailed|RestoreTestStale|RestoreTooSlow|RecoveryPointAtRisk|PublishingHeld)"})
        eval_time: 60m
        exp_samples: []
      - expr: *recovery
        eval_time: 120m
        exp_samples:
          - {labels: '{alertname="AttestaryBackupFailed"}', value: 1}
          - {labels: '{alertname="AttestaryBackupStale"}', value: 1}
          - {labels: '{alertname="AttestaryRestoreTestFailed"}', value: 1}
          - {labels: '{alertname="AttestaryRestoreTestStale"}', value: 1}
          - {labels: '{alertname="AttestaryRestoreTooSlow"}', value: 1}
          - {labels: '{alertname="AttestaryRecoveryPointAtRisk"}', value: 1}
          - {labels: '{alertname="AttestaryPublishingHeld"}', value: 1}

  - name: objectives
    interval: 1m
    input_series:
      - series: attestary_http_requests_total{route="/a", status="200"}
        values: 0+9995x120
      - series: attestary_http_requests_total{route="/a", status="500"}
        values: 0+5x60 800+500x59
      - series: attestary_http_request_duration_seconds_count{route="/v1/tenants/{slug}/tasks/{taskId}/approve", status_class="2xx"}
        values: 0+1000x120
      - series: attestary_http_request_duration_seconds_bucket{route="/v1/tenants/{slug}/tasks/{taskId}/approve", status_class="2xx", le="1.0"}
        values: 0+995x60 60200+500x59
      - series: attestary_http_request_duration_seconds_count{route="/v1/tenants/{slug}/tasks/{taskId}/approve", status_class="4xx"}
        values: 0+1000x120
      - series: attestary_http_request_duration_seconds_count{route="/app/{slug}/inbox", status_class="2xx"}
        values: 0+1000x120
      - series: attestary_http_request_duration_seconds_bucket{route="/app/{slug}/inbox", status_class="2xx", le="0.5"}
        values: 0+975x60 58500+0x59
      - series: attestary_outbox_publish_delay_seconds_count{destination="kafka"}
        values: 0+1000x120
      - series: attestary_outbox_publish_delay_seconds_bucket{destination="kafka", le="60"}
        values: 0+995x60 60200+500x59
      - series: attestary_job_delay_seconds{kind="step-timer"}
        values: 550x60 650x60
    promql_expr_test:
      - expr: &objectives count by (alertname, slo) (ALERTS{alertstate="firing", alertname=~"Attestary(ErrorBudgetFastBurn|ErrorBudgetSlowBurn)"})
        eval_time: 60m
        exp_samples: []
      - expr: *objectives
        eval_time: 120m
        exp_samples:
          - {labels: '{alertname="AttestaryErrorBudgetFastBurn", slo="availability"}', value: 1}
          - {labels: '{alertname="AttestaryErrorBudgetFastBurn", slo="decision-latency"}', value: 1}
          - {labels: '{alertname="AttestaryErrorBudgetFastBurn", slo="event-freshness"}', value: 1}
          - {labels: '{alertname="AttestaryErrorBudgetSlowBurn", slo="availability"}', value: 1}
          - {labels: '{alertname="AttestaryErrorBudgetSlowBurn", slo="decision-latency"}', value: 1}
          - {labels: '{alertname="AttestaryErrorBudgetSlowBurn", slo="inbox-latency"}', value: 1}
          - {labels: '{alertname="AttestaryErrorBudgetSlowBurn", slo="event-freshness"}', value: 1}
          - {labels: '{alertname="AttestaryErrorBudgetSlowBurn", slo="reminder-freshness"}', value: 1}
      - expr: round(100 * sum by (slo) (attestary:slo_budget_left:ratio))
        eval_time: 60m
        exp_samples:
          - {labels: '{slo="availability"}', value: 50}
          - {labels: '{slo="decision-latency"}', value: 50}
          - {labels: '{slo="inbox-latency"}', value: 50}
          - {labels: '{slo="event-freshness"}', value: 50}
          - {labels: '{slo="reminder-freshness"}', value: 100}

  - name: two failures on a quiet night wake nobody
    interval: 1m
    input_series:
      - series: attestary_http_requests_total{route="/a", status="200"}
        values: 0+1x120
      - series: attestary_http_requests_total{route="/a", status="500"}
        values: 0x110 2x9
    promql_expr_test:
      - expr: ALERTS{alertname="AttestaryErrorBudgetFastBurn"}
        eval_time: 115m
        exp_samples: []
      - expr: count(attestary:slo_burn:rate1h > 14.4 and attestary:slo_burn:rate5m > 14.4)
        eval_time: 115m
        exp_samples: [{labels: '{}', value: 1}]
