# Scrapes each daemon that has `metrics_listen` set, and loads the alerts.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: hookd
    static_configs:
      - targets: ["127.0.0.1:9464"]
