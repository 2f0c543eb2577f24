# DocVQA's 5,349 validation questions on 1,285 images: Qwen3.6-27B in BF16, one replica on each of 8 GPUs.
# Unpack the validation set into docvqa/. Its answers are the labels, so the report gives ANLS.
store: store

servers:
  main:
    model: Qwen/Qwen3.6-27B
    engine: vllm
    profile: documents # BF16, thinking and prefix caching off, the multimodal processor's cache on
    replicas: ${REPLICAS:-8}
    max_in_flight: 8 # on each replica; `pagemill tune docvqa` finds yours.

datasets:
  docvqa:
    task: answer
    source: ${SOURCE:-docvqa/val_v1.0_withQT.json}
    server: main
    min_confidence: 0.5 # Answers below it go to the review table.
    min_anls: 0.95
