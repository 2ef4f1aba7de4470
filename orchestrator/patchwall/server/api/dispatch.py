"""The scheduler's way to Celery workers."""

from pathlib import Path

from patchwall_core.orders import queue_of
from patchwall_core.trace.stages import StageName
from patchwall_worker.cluster.broker import broker_queue, check_broker, create_celery, task_name


class CeleryDispatcher:
    def __init__(self, broker_url: str, ca_bundle: Path | None) -> None:
        self._app = create_celery(broker_url, ca_bundle)
        # Publishing must fail at once while Redis is away: the same thread sweeps for lost leases.
        self._app.conf.broker_transport_options |= {"max_retries": 0}
        check_broker(self._app)

    def publish(self, attempt_id: str, stage: StageName, worker: str | None) -> None:
        queue = broker_queue(queue_of(stage), worker)
        self._app.send_task(task_name(stage), (attempt_id,), queue=queue, ignore_result=True)  # type: ignore[arg-type]
