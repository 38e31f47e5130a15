# Service-level objectives over 30 days. To choose another target, change its `vector(...)`.
groups:
  - name: attestary-objectives
    interval: 1m
    rules:
      # Requests that are not answered 5xx.
      - record: attestary:slo_objective:ratio
        labels: {slo: availability, runbook: database-failover}
        expr: vector(0.999)
      - record: attestary:slo_events:rate5m
        labels: {slo: availability}
        expr: sum(rate(attestary_http_requests_total{route!~"/health/.*|other", status!="499"}[5m]))
      - record: attestary:slo_bad_events:rate5m
        labels: {slo: availability}
        expr: sum(rate(attestary_http_requests_total{route!~"/health/.*|other", status=~"5.."}[5m])) or vector(0)

      # Approvals that take effect within 1 s. A page answers 303.
      - record: attestary:slo_objective:ratio
        labels: {slo: decision-latency, runbook: stuck-locks}
        expr: vector(0.99)
      - record: attestary:slo_events:rate5m
        labels: {slo: decision-latency}
        expr: |
          sum(rate(attestary_http_request_duration_seconds_count{route=~".*/tasks/[^/]+/approve", status_class=~"[23]xx"}[5m]))
      - record: attestary:slo_bad_events:rate5m
        labels: {slo: decision-latency}
        expr: |
          sum(rate(attestary_http_request_duration_seconds_count{route=~".*/tasks/[^/]+/approve", status_class=~"[23]xx"}[5m]))
          - sum(rate(attestary_http_request_duration_seconds_bucket{route=~".*/tasks/[^/]+/approve", status_class=~"[23]xx", le=~"1|1.0"}[5m]))

      # Inbox pages that are read within 0.5 s.
      - record: attestary:slo_objective:ratio
        labels: {slo: inbox-latency, runbook: stuck-locks}
        expr: vector(0.95)
      - record: attestary:slo_events:rate5m
        labels: {slo: inbox-latency}
        expr: sum(rate(attestary_http_request_duration_seconds_count{route=~".*/inbox", status_class="2xx"}[5m]))
      - record: attestary:slo_bad_events:rate5m
        labels: {slo: inbox-latency}
        expr: |
          sum(rate(attestary_http_request_duration_seconds_count{route=~".*/inbox", status_class="2xx"}[5m]))
          - sum(rate(attestary_http_request_duration_seconds_bucket{route=~".*/inbox", status_class="2xx", le=~"0.5"}[5m]))

      # Events that Kafka has within 60 s.
      - record: attestary:slo_objective:ratio
        labels: {slo: event-freshness, runbook: poison-outbox-event}
        expr: vector(0.99)
      - record: attestary:slo_events:rate5m
        labels: {slo: event-freshness}
        expr: sum(rate(attestary_outbox_publish_delay_seconds_count{destination="kafka"}[5m]))
      - record: attestary:slo_bad_events:rate5m
        labels: {slo: event-freshness}
        expr: |
          sum(rate(attestary_outbox_publish_delay_seconds_count{destination="kafka"}[5m]))
          - sum(rate(attestary_outbox_publish_delay_seconds_bucket{destination="kafka", le=~"60|60.0"}[5m]))

      # Minutes in which no reminder or deadline has been due for more than 10 minutes.
      - record: attestary:slo_objective:ratio
        labels: {slo: reminder-freshness, runbook: stuck-locks}
        expr: vector(0.99)
      - record: attestary:slo_events:rate5m
        labels: {slo: reminder-freshness}
        expr: max(attestary_job_delay_seconds{kind="step-timer"}) >= bool 0
      - record: attestary:slo_bad_events:rate5m
        labels: {slo: reminder-freshness}
        expr: max(attestary_job_delay_seconds{kind="step-timer"}) > bool 600

      # At a burn rate of 1, the budget lasts exactly the 30 days.
      - record: attestary:slo_burn:rate5m
        expr: |
          attestary:slo_bad_events:rate5m / attestary:slo_events:rate5m
          / on (slo) group_left (runbook) (1 - attestary:slo_objective:ratio)
      - record: attestary:slo_burn:rate30m
        expr: |
          sum_over_time(attestary:slo_bad_events:rate5m[30m]) / sum_over_time(attestary:slo_events:rate5m[30m])
          / on (slo) group_left (runbook) (1 - attestary:slo_objective:ratio)
      - record: attestary:slo_burn:rate1h
        expr: |
          sum_over_time(attestary:slo_bad_events:rate5m[1h]) / sum_over_time(attestary:slo_events:rate5m[1h])
          / on (slo) group_left (runbook) (1 - attestary:slo_objective:ratio)
      - record: attestary:slo_burn:rate6h
        expr: |
          sum_over_time(attestary:slo_bad_events:rate5m[6h]) / sum_over_time(attestary:slo_events:rate5m[6h])
          / on (slo) group_left (runbook) (1 - attestary:slo_objective:ratio)
      - record: attestary:slo_burn:rate3d
        expr: |
          sum_over_time(attestary:slo_bad_events:rate5m[3d]) / sum_over_time(attestary:slo_events:rate5m[3d])
          / on (slo) group_left (runbook) (1 - attestary:slo_objective:ratio)
      - record: attestary:slo_burn:rate30d
        expr: |
          sum_over_time(attestary:slo_bad_events:rate5m[30d]) / sum_over_time(attestary:slo_events:rate5m[30d])
          / on (slo) group_left (runbook) (1 - attestary:slo_objective:ratio)
      - record: attestary:slo_budget_left:ratio
        expr: 1 - attestary:slo_burn:rate30d

      # 2% of the budget in an hour, or 5% in six. The short window ends the alert soon after the fault, and the last
      # line keeps a few failures on a quiet night from waking anyone.
      - alert: AttestaryErrorBudgetFastBurn
        expr: |
          (
            attestary:slo_burn:rate1h > 14.4 and attestary:slo_burn:rate5m > 14.4
            or attestary:slo_burn:rate6h > 6 and attestary:slo_burn:rate30m > 6
          )
          and attestary:slo_objective:ratio{slo=~"availability|decision-latency|event-freshness"}
          and on (slo) avg_over_time(attestary:slo_bad_events:rate5m[1h]) * 3600 >= 10
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "The error budget of {{ $labels.slo }} will be gone within days."
          runbook: runbooks/{{ $labels.runbook }}.md
      # 10% of the budget in three days.
      - alert: AttestaryErrorBudgetSlowBurn
        expr: attestary:slo_burn:rate3d > 1 and attestary:slo_burn:rate6h > 1
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "The error budget of {{ $labels.slo }} will not last 30 days."
          runbook: runbooks/{{ $labels.runbook }}.md
