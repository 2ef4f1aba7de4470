# Scrape each orchestrator's /metrics as the job "patchwall". docs/runbook.md has a section for each alert.
groups:
  - name: patchwall
    rules:
      - alert: PatchwallDown
        expr: up{job="patchwall"} == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "An orchestrator or its database does not answer."}
      - alert: PatchwallNoSlots
        expr: max by (queue) (patchwall_queue_depth) > 0 and max by (queue) (patchwall_worker_slots) == 0
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Patches wait, and no worker takes work from their queue."}
      - alert: PatchwallErrors
        expr: >-
          sum(increase(patchwall_verdicts_total{outcome="error"}[30m])) >= 5
          and sum(increase(patchwall_verdicts_total{outcome="error"}[30m]))
          > 0.1 * sum(increase(patchwall_verdicts_total[30m]))
        for: 5m
        labels: {severity: page}
        annotations: {summary: "More than a tenth of the patches end as errors."}
      - alert: PatchwallWorkerUnfit
        expr: max by (worker) (patchwall_worker_unfit) == 1
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "A worker has stepped aside and not come back."}
      - alert: PatchwallDiskLow
        expr: min by (worker) (patchwall_worker_free_bytes) < 2 * 1024^3 or patchwall_free_bytes < 2 * 1024^3
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "A disk has less than 2 GB free."}
      - alert: PatchwallBacklog
        expr: max by (queue) (patchwall_queue_oldest_seconds) > 1800
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "A patch has waited for more than half an hour."}
      - alert: PatchwallSelectionMissed
        expr: max by (repo) (patchwall_selection_misses) > 0
        labels: {severity: ticket}
        annotations: {summary: "A verified patch fails a test that selection left out."}
