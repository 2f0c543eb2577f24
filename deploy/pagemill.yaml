# The project file that the UI, the daemon and every worker share. Put your own datasets in it.
store: ${STORE}
postgres_url: ${POSTGRES_URL} # All machines share their locks through it.
celery_broker_url: ${BROKER_URL:-} # Dagster's Helm chart brings its own run launcher.
review_url: ${REVIEW_URL:-http://127.0.0.1:3100}
max_concurrent_runs: 6 # the number of workers times their --runs

servers:
  main:
    model: ${MODEL:-Qwen/Qwen3.5-4B}
    gateway: ${GATEWAY_URL}
    api_key: ${GATEWAY_KEY}
    down_timeout_s: 600 # how long a backfill waits for a gateway whose container starts again

datasets:
  pages:
    task: extract
    source: ${SOURCE}
    server: main
    instruction: Say what this page is about.
    schema:
      type: object
      properties:
        title: {type: string}
        summary: {type: string, maxLength: 300}
      required: [title, summary]
