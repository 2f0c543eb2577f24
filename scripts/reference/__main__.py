"""`make reference`."""

from scripts.reference.files import generated_files

for file, text in generated_files().items():
    file.write_text(text)
