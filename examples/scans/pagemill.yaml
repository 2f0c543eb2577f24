# An invented receipt, read with Tesseract and scored against its text:
#   pagemill run
#   pagemill sql "select markdown from receipt.markdown"
store: store
datasets:
  receipt:
    task: ocr
    source: receipt.png
    gold: receipt.gold.jsonl
    max_cer: 0.02
