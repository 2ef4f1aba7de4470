"""The scheduler's way to Celery workers."""

from pathlib import Path
from uuid import uuid4

from patchwall_core.orders import Work, queue_of
from patchwall_worker.cluster.broker import broker_queue, check_broker, create_celery, task_name


class CeleryDispatcher:
    def __init__(self, broker_url: str, ca_bundle: Path | None) -> None:
        self._app = create_celery(broker_url, ca_bundle)
        # Publishing must fail at once while Redis is away: the same thread sweeps for lost leases.
        self._app.conf.broker_transport_options |= {"max_retries": 0}
        check_broker(self._app)

    def publish(self, attempt_id: str, stage: Work, worker: str | None) -> None:
        queue = broker_queue(queue_of(stage), worker)
        # Celery's task message, less all that is optional. `send_task` takes half as long again.
        headers = {"lang": "py", "task": task_name(stage), "id": str(uuid4()), "ignore_result": True}
        with self._app.producer_or_acquire() as producer:
            producer.publish(
                ((attempt_id,), {}, {}),
                exchange="",
                routing_key=queue.name,
                serializer="json",
                headers=headers,
                declare=[queue],
            )
