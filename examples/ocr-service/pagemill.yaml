# Surya-OCR-2 on a T4. `pagemill serve` answers POST /v1/ocr, and `pagemill run` reads the folder.
# It needs the `surya` extra. Surya's weights are licensed only to small companies: read their licence first.
store: store

servers:
  surya:
    model: datalab-to/surya-ocr-2
    engine: vllm
    profile: surya-t4 # float16, 4,096 tokens a batch, 0.85 of the GPU's memory
    max_in_flight: 16 # one request for each of its sequences

datasets:
  scans:
    task: ocr
    source: ${SOURCE:-scans/}
    ocr: surya
    partition_size: 200
