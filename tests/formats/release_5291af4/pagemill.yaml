# Stored by commit 5291af4, with its replies. Nothing in this folder may ever change.
servers:
  main: {model: m, url: "${SERVER_URL}", context_tokens: 4096}
  large: {model: big, url: "${SERVER_URL}", context_tokens: 4096}
datasets:
  pages:
    source: [pages, tables/rows.jsonl, tables/rows.csv, tables/rows.parquet]
    server: main
    instruction: Extract the product.
    schema: &product
      type: object
      properties: {title: {type: string}, price: {type: [number, "null"]}}
      required: [title]
  documents:
    source: documents
    server: main
    escalate_to: large
    unit: page
    allow_no_record: true
    max_output_tokens: 200
    extra_body: {seed: 7}
    schema: *product
  listed:
    from: pages
    where: url IS NOT NULL
    server: main
    system_prompt: "Follow {schema}."
    prompt_template: "{url}\n{markdown}"
    records_from: items
    schema: {type: object, properties: {items: {type: array, items: *product}}}
  asked: {task: answer, source: scans, server: main, questions: ["What is the total?"], image_format: png}
  questions: {task: answer, source: tables/questions.csv, server: main, instruction: Be brief., image_format: png}
  scans: {task: ocr, source: [scans, documents], dpi: 200}
