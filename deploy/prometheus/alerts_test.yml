# Run with: promtool test rules alerts_test.yml
# Each series is healthy for 20 minutes, and then not.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="patchwall"}', values: 1x20 0x40}
    alert_rule_test:
      - {alertname: PatchwallDown, eval_time: 19m}
      - alertname: PatchwallDown
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: page, job: patchwall}
            exp_annotations: {summary: "An orchestrator or its database does not answer."}
  - interval: 1m
    input_series:
      - {series: 'patchwall_queue_depth{queue="sandbox"}', values: 3x60}
      - {series: 'patchwall_worker_slots{queue="sandbox"}', values: 2x20 0x40}
    alert_rule_test:
      - {alertname: PatchwallNoSlots, eval_time: 19m}
      - alertname: PatchwallNoSlots
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: page, queue: sandbox}
            exp_annotations: {summary: "Patches wait, and no worker takes work from their queue."}
  - interval: 1m
    input_series:
      - {series: 'patchwall_verdicts_total{outcome="verified"}', values: 0+20x60}
      - {series: 'patchwall_verdicts_total{outcome="error"}', values: 0+1x20 20+9x40}
    alert_rule_test:
      - {alertname: PatchwallErrors, eval_time: 19m}
      - alertname: PatchwallErrors
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: "More than a tenth of the patches end as errors."}
  - interval: 1m
    input_series:
      - {series: 'patchwall_worker_unfit{worker="a"}', values: 0x20 1x40}
    alert_rule_test:
      - {alertname: PatchwallWorkerUnfit, eval_time: 19m}
      - alertname: PatchwallWorkerUnfit
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: ticket, worker: a}
            exp_annotations: {summary: "A worker has stepped aside and not come back."}
  - interval: 1m
    input_series:
      - {series: 'patchwall_worker_free_bytes{worker="a"}', values: 9000000000x20 1000000000x40}
    alert_rule_test:
      - {alertname: PatchwallDiskLow, eval_time: 19m}
      - alertname: PatchwallDiskLow
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: ticket, worker: a}
            exp_annotations: {summary: "A disk has less than 2 GB free."}
  - interval: 1m
    input_series:
      - {series: 'patchwall_queue_oldest_seconds{queue="model"}', values: 5x20 1900x40}
    alert_rule_test:
      - {alertname: PatchwallBacklog, eval_time: 19m}
      - alertname: PatchwallBacklog
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: ticket, queue: model}
            exp_annotations: {summary: "A patch has waited for more than half an hour."}
  - interval: 1m
    input_series:
      - {series: 'patchwall_selection_misses{repo="shop"}', values: _x20 1x40}
    alert_rule_test:
      - {alertname: PatchwallSelectionMissed, eval_time: 19m}
      - alertname: PatchwallSelectionMissed
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: ticket, repo: shop}
            exp_annotations: {summary: "A verified patch fails a test that selection left out."}
