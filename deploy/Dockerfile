# The UI, the daemon and the workers. It needs no GPU. From the repository's root:
#   docker build -f deploy/Dockerfile -t pagemill .
FROM python:3.12-slim

RUN apt-get update \
    && apt-get install -y --no-install-recommends tesseract-ocr \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /src
COPY pyproject.toml uv.lock README.md LICENSE ./
COPY assets assets
COPY pagemill pagemill
COPY pipelines pipelines
COPY resources resources
# dagster-k8s is what a run's pod needs under Dagster's Helm chart.
RUN pip install --no-cache-dir "uv>=0.8" \
    && uv export --quiet --frozen --no-hashes --no-emit-project --extra s3 --extra celery --extra rapidocr -o locked.txt \
    && uv pip install --system --no-cache -c locked.txt ".[s3,celery]" dagster-k8s \
    && useradd --create-home --uid 1000 pagemill \
    && install -d -o pagemill /project /project/.pagemill /project/.pagemill/spool /store

USER 1000
WORKDIR /project
ENV PAGEMILL_PROJECT=/project/pagemill.yaml
CMD ["pagemill", "--help"]
