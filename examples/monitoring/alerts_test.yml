# Run with `promtool test rules alerts_test.yml`. In each test, machine b is healthy.
rule_files:
  - alerts.yml

tests:
  - interval: 1m
    input_series:
      - series: hookd_hook_last_failure_timestamp_seconds{instance="a", hook="lint"}
        values: _x20 1200x30
      - series: hookd_hook_last_failure_timestamp_seconds{instance="b", hook="lint"}
        values: 0x50
    alert_rule_test:
      - eval_time: 21m
        alertname: HookdGuardFailing
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, hook: lint }
            exp_annotations:
              summary: "lint has failed on a. Run `hookd log --outcome failed` there."
      - eval_time: 31m
        alertname: HookdGuardFailing

  - interval: 1m
    input_series:
      - series: hookd_config_errors{instance="a"}
        values: 1x10
      - series: hookd_config_errors{instance="b"}
        values: 0 0 0 0 1 1 1 0 0 0
    alert_rule_test:
      - eval_time: 6m
        alertname: HookdConfigBroken
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: "The config on a has errors. Run `hookd status` there."

  - interval: 1m
    input_series:
      - series: hookd_outbox_oldest_age_seconds{instance="a", webhook="audit"}
        values: 0+60x20
      - series: hookd_outbox_oldest_age_seconds{instance="b", webhook="audit"}
        values: 1x20
    alert_rule_test:
      - eval_time: 10m
        alertname: HookdOutboxStuck
      - eval_time: 16m
        alertname: HookdOutboxStuck
        exp_alerts:
          - exp_labels: { severity: warning, instance: a, webhook: audit }
            exp_annotations:
              summary: "audit is not delivering on a. Run `hookd webhooks` there."

  - interval: 1m
    input_series:
      - series: up{job="hookd", instance="a"}
        values: 1 0x10
      - series: up{job="hookd", instance="b"}
        values: 1 1 1 1 1 1 0 0 1 1
    alert_rule_test:
      - eval_time: 7m
        alertname: HookdGone
        exp_alerts:
          - exp_labels: { severity: critical, job: hookd, instance: a }
            exp_annotations:
              summary: "The daemon on a does not answer."
