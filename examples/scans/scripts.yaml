# One invented notice in six scripts. Each needs its language data:
#   sudo apt-get install tesseract-ocr-{deu,rus,ell,ara,hin,jpn}    # or: brew install tesseract-lang
#   pagemill run --project scripts.yaml
store: store
datasets:
  german: {task: ocr, source: german.png, languages: deu, gold: german.gold.jsonl}
  russian: {task: ocr, source: russian.png, languages: rus, gold: russian.gold.jsonl}
  greek: {task: ocr, source: greek.png, languages: ell, gold: greek.gold.jsonl}
  arabic: {task: ocr, source: arabic.png, languages: ara, gold: arabic.gold.jsonl}
  hindi: {task: ocr, source: hindi.png, languages: hin, gold: hindi.gold.jsonl}
  japanese: {task: ocr, source: japanese.png, languages: jpn, gold: japanese.gold.jsonl}
