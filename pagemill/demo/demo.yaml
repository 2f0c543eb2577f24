# The Pagemill demo. Its shops and products are made up.
# yaml-language-server: $schema=pagemill.schema.json
store: store

servers:
  text:
    model: $text_model
  vision:
    model: $vision_model

datasets:
  products:
    task: extract
    source: pages/
    server: text
    schema: product.schema.json
    instruction: Extract the product that this page sells.
    gold: gold.csv
  invoice:
    task: answer
    source: questions.csv
    server: vision
  scans:
    task: ocr
    source: scans/
