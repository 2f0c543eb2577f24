# The loop of README.md in this folder. `tuned` has no model until `merge-lora` has run.
servers:
  base: {model: HuggingFaceTB/SmolLM2-135M-Instruct}
  tuned: {model: ./merged}

datasets:
  receipts:
    source: receipts.jsonl
    server: base
    system_prompt: Give the receipt's company, date and total as JSON.
    max_output_tokens: 96
    schema:
      type: object
      properties:
        company: {type: string, maxLength: 60}
        date: {type: string, maxLength: 24}
        total: {type: number, minimum: 0, maximum: 100000}    # unbounded, a small model may never end it
      required: [company, date, total]
      additionalProperties: false
    gold: gold.jsonl    # held out: the training file never has these receipts
    variants:
      tuned: {server: tuned}
