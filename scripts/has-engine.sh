#!/bin/sh
# Succeeds if a Docker engine answers.
exec .venv/bin/python -c 'import docker; docker.from_env(timeout=5).ping()' 2>/dev/null
