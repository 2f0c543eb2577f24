# yaml-language-server: $schema=pagemill.schema.json
# A Pagemill project. Paths start from this file, and ${NAME} reads the environment.
# Your editor completes the keys, and docs/reference/keys.md lists them all.

store: store                    # a folder, or s3://bucket/prefix

servers:
  main:
    model: $text_model  # a Hugging Face name or a folder; this one suits this machine
    max_in_flight: 48           # requests held on each replica
    # At most one of:
    # engine: auto              # vLLM on an NVIDIA GPU; without one, the CPU, for small runs
    # command: [/opt/vllm/bin/vllm, serve]
    # url: http://gpu1:8000/v1  # a server that is running already
    # gateway: http://gpu1:8100 # a Pagemill gateway on another machine

datasets:
  pages:
    task: extract               # or answer, or ocr
    source: pages/              # web pages, archives, PDFs, scans, Office files, e-mail: a file, folder, glob or URL
    server: main
    instruction: Extract the title and the subject of this page.
    schema:                     # a JSON Schema, inline or as the name of a file; each property is a column
      type: object
      properties:
        title: {type: string, maxLength: 200}
        subject: {type: string, maxLength: 100, x-inferred: true}
      required: [title, subject]
      additionalProperties: false
    # partition_size: 1000      # items in each partition, roughly
    # min_valid_share: 0.9      # the run fails below this
    # gold: gold.jsonl          # labels to score against
    # target_accuracy: 0.98     # review gets what the labels cannot show to be this accurate
    # schedule: "0 3 * * *"     # take up new captures, while `pagemill ui` runs
