"""A worker of a cluster: Celery brings it attempt ids, and HTTP brings it the rest."""
