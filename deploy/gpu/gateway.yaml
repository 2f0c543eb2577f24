# The GPU host of a deployment with many workers.
servers:
  main:
    model: ${MODEL:-Qwen/Qwen3.5-4B}
    command: [vllm, serve] # the image's own
    profile: ${PROFILE:-text}
    replicas: ${REPLICAS:-1}
    max_in_flight: ${MAX_IN_FLIGHT:-48}
    api_key: ${GATEWAY_KEY}
