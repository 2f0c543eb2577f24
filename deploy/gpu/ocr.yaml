# What the GPU image serves unless it is told otherwise: Surya, set for a T4.
servers:
  surya:
    model: ${MODEL:-datalab-to/surya-ocr-2}
    command: [vllm, serve] # the image's own
    profile: ${PROFILE:-surya-t4} # `surya` on a GPU with bfloat16
    max_in_flight: ${MAX_IN_FLIGHT:-16}
