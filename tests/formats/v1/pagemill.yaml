# Stored with format version 1, on the simulator. Nothing in this folder may ever change.
servers:
  main: {model: m, url: "${SIMULATOR_URL}"}
datasets:
  pages:
    source: pages
    partition_size: 3
    min_valid_share: 0.5
    instruction: Extract the product.
    schema:
      type: object
      properties:
        title: {type: string}
        price: {type: [number, "null"]}
        released: {type: string, format: date}
        tags: {type: array, items: {type: string}}
  second:
    from: pages
    where: url IS NULL
    schema: {type: object, properties: {count: {type: integer}}}
  questions: {task: answer, source: scans, questions: ["What is PAGE9X?"]}
  scans: {task: ocr, source: scans}
