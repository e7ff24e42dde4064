groups:
  - name: hookd
    rules:
      # A time and not a rate, since a rate misses the first failure of a new series.
      - alert: HookdGuardFailing
        expr: time() - hookd_hook_last_failure_timestamp_seconds < 600
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.hook }} has failed on {{ $labels.instance }}. Run `hookd log --outcome failed` there."

      - alert: HookdConfigBroken
        expr: hookd_config_errors > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The config on {{ $labels.instance }} has errors. Run `hookd status` there."

      - alert: HookdOutboxStuck
        expr: hookd_outbox_oldest_age_seconds > 900
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.webhook }} is not delivering on {{ $labels.instance }}. Run `hookd webhooks` there."

      - alert: HookdGone
        expr: up{job="hookd"} == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "The daemon on {{ $labels.instance }} does not answer."
