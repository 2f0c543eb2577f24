# The UI, the review pages, the daemon, PostgreSQL, Redis, the workers and the GPU host. See docs/guides/deploy.md.
name: pagemill

x-pagemill: &pagemill
  build: {context: .., dockerfile: deploy/Dockerfile}
  init: true
  restart: unless-stopped
  environment: &environment
    MODEL: &model ${MODEL:-Qwen/Qwen3.5-4B}
    GATEWAY_URL: ${GATEWAY_URL:-http://gpu:8100}
    GATEWAY_KEY: &key ${GATEWAY_KEY:?set it in deploy/.env}
    POSTGRES_URL: postgresql://pagemill:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/pagemill
    BROKER_URL: redis://:${REDIS_PASSWORD:?set it in deploy/.env}@redis/0
    REVIEW_URL: ${REVIEW_URL:-http://127.0.0.1:3100}
    STORE: ${STORE:-/store}
    SOURCE: ${SOURCE:-/crawl}
    AWS_ACCESS_KEY_ID:
    AWS_SECRET_ACCESS_KEY:
    AWS_DEFAULT_REGION:
    AWS_ENDPOINT_URL:
  volumes:
    - ${PROJECT_FILE:-./pagemill.yaml}:/project/pagemill.yaml:ro
    - ${CRAWL:-./crawl}:/crawl:ro
    - store:/store
    - spool:/project/.pagemill/spool # so that a source is downloaded once
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

services:
  ui:
    <<: *pagemill
    command: [pagemill, exec, dagster-webserver, -m, pagemill.pipelines.definitions, --host, 0.0.0.0, --port, "3000"]
    ports: ["127.0.0.1:3000:3000"] # Dagster's UI has no login.

  review:
    <<: *pagemill
    command: [pagemill, review, --host, 0.0.0.0, --port, "3100"]
    environment:
      <<: *environment
      PAGEMILL_API_KEY: *key
    ports: ["127.0.0.1:3100:3100"]

  daemon:
    <<: *pagemill
    command: [pagemill, exec, dagster-daemon, run, -m, pagemill.pipelines.definitions]

  worker:
    <<: *pagemill
    command: [pagemill, worker]
    stop_grace_period: 5m # It finishes its partitions first.
    deploy: {replicas: 2}

  gpu:
    build: {context: .., dockerfile: deploy/gpu/Dockerfile}
    command: [pagemill, server, start, main, --foreground, --host, 0.0.0.0, --port, "8100"]
    restart: unless-stopped
    shm_size: 8gb
    stop_grace_period: 1m
    environment:
      PAGEMILL_PROJECT: /project/gateway.yaml
      MODEL: *model
      REPLICAS: ${GPUS:-1}
      GATEWAY_KEY: *key
      HF_TOKEN:
    volumes:
      - models:/root/.cache
      - replies:/project/.pagemill
    ports: ["127.0.0.1:8100:8100"]
    healthcheck:
      test: [CMD, curl, -fsS, -o, /dev/null, "http://127.0.0.1:8100/health"]
      start_period: 1h
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: pagemill
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, -q, -h, 127.0.0.1, -U, pagemill]
      interval: 5s

  redis:
    image: redis:7
    restart: unless-stopped
    user: redis
    # The password goes in by a file, since other users can read a command line.
    command: [sh, -c, 'umask 077 && echo "requirepass $$REDISCLI_AUTH" >/tmp/redis.conf && exec redis-server /tmp/redis.conf']
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in deploy/.env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

volumes:
  models:
  postgres:
  replies:
  spool:
  store:
