# 900,000 web pages to JSON records: Qwen3.5-4B with a merged LoRA, in FP8, on one RTX 5090.
#   pagemill merge-lora Qwen/Qwen3.5-4B adapters/products models/products
#   MODEL=models/products pagemill run
store: store

servers:
  main:
    model: ${MODEL:-Qwen/Qwen3.5-4B}
    tokenizer: Qwen/Qwen3.5-4B # Merged weights keep the base's.
    engine: vllm
    profile: text # FP8, 32,768 tokens of context, 16,384 a batch
    max_in_flight: 48 # 64 was slower on that GPU; `pagemill tune products` finds yours.

datasets:
  products:
    task: extract
    source: ${SOURCE:-crawl/}
    server: main
    schema: product.schema.json
    instruction: Extract the product that this page sells.
    max_output_tokens: 1024
    partition_size: 1000
    min_valid_share: 0.9
