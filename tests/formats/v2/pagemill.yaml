# Stored with format version 2, on the simulator. Nothing in this folder may ever change.
servers:
  main: {model: m, url: "${SIMULATOR_URL}"}
datasets:
  shop:
    source: pages
    templates: true
    gold: gold.jsonl
    target_accuracy: 0.5
    schema:
      title: Product
      type: object
      properties:
        name: {type: string}
        price: {title: Price, anyOf: [{type: number}, {type: string}]}
