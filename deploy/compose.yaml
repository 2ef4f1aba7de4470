# `make up` builds the images, writes the secrets to .env and starts this.
# Further PATCHWALL_* settings go in orchestrator.env and worker.env.
services:
  redis:
    image: patchwall-stack-services
    user: redis
    # Nothing is saved: the database knows what is queued. The password stays off Redis's command line.
    command: [sh, -c, 'printf "requirepass %s\nsave \"\"\n" "$$REDIS_PASSWORD" > /tmp/redis.conf && exec redis-server /tmp/redis.conf']
    environment:
      REDIS_PASSWORD: ${REDIS_PASSWORD:?run make up first}
    networks: [queue]
    restart: unless-stopped

  postgres:
    image: patchwall-stack-services
    user: postgres
    command: [start-postgres.sh]
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make up first}
    volumes: [postgres:/var/lib/postgresql]
    networks: [store]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, patchwall]
      interval: 2s
      retries: 60
    stop_signal: SIGINT
    restart: unless-stopped

  orchestrator:
    image: patchwall-stack
    command: [patchwall, serve, --host, 0.0.0.0]
    env_file: orchestrator.env
    environment:
      PATCHWALL_API_KEY: ${PATCHWALL_API_KEY}
      PATCHWALL_WORKER_KEY: ${PATCHWALL_WORKER_KEY}
      PATCHWALL_BROKER_URL: redis://:${REDIS_PASSWORD}@redis:6379/0
      PATCHWALL_DATABASE_URL: postgresql://patchwall:${POSTGRES_PASSWORD}@postgres/patchwall
    ports: ["${LISTEN}:8750"]
    volumes:
      - orchestrator:/var/lib/patchwall
      - ${CA_BUNDLE}:/etc/ssl/certs/ca-certificates.crt:ro
    networks: [default, queue, store]
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_started}
    healthcheck:
      test: [CMD, python3, -c, "import socket; socket.create_connection(('127.0.0.1', 8750))"]
      interval: 30s
    init: true
    restart: unless-stopped

  worker:
    image: patchwall-stack
    command: [patchwall, worker, --concurrency, "${SLOTS}"]
    env_file: worker.env
    environment:
      PATCHWALL_SERVER_URL: http://orchestrator:8750
      PATCHWALL_WORKER_KEY: ${PATCHWALL_WORKER_KEY}
      PATCHWALL_BROKER_URL: redis://:${REDIS_PASSWORD}@redis:6379/0
      PATCHWALL_DEPLOYMENT: ${COMPOSE_PROJECT_NAME}
      NO_PROXY: orchestrator
    volumes:
      # Whoever holds this socket is root on the host. Sandboxes never get it; the worker does.
      - ${DOCKER_SOCKET}:/var/run/docker.sock
      - workers:/var/lib/patchwall
      - ${CA_BUNDLE}:/etc/ssl/certs/ca-certificates.crt:ro
    group_add: ["${DOCKER_GROUP}"]
    networks: [default, queue]
    depends_on: [orchestrator, redis]
    scale: ${WORKERS}
    stop_grace_period: 15m
    init: true
    restart: unless-stopped

networks:
  queue: {internal: true}
  store: {internal: true}

volumes:
  orchestrator:
  postgres:
  workers:
