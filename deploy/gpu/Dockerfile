# vLLM, its gateway and the HTTP service in one container. From the repository's root:
#   docker build -f deploy/gpu/Dockerfile -t pagemill-gpu .
#   docker run --gpus all --shm-size 2g -p 127.0.0.1:8080:8080 -e PAGEMILL_API_KEY pagemill-gpu
ARG VLLM_VERSION=0.32.0
FROM vllm/vllm-openai:v${VLLM_VERSION}

RUN apt-get update \
    && apt-get install -y --no-install-recommends curl tesseract-ocr tini \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /src
COPY pyproject.toml uv.lock README.md LICENSE ./
COPY assets assets
COPY pagemill pagemill
COPY pipelines pipelines
COPY resources resources
# An environment of its own, since Surya's pins clash with vLLM's. Surya imports torch, but the model runs in vLLM.
RUN uv venv --python python3 /opt/pagemill \
    && uv export --quiet --frozen --no-hashes --no-emit-project --no-default-groups --extra surya -o locked.txt \
    && uv pip install --python /opt/pagemill --no-cache --torch-backend cpu -c locked.txt ".[surya]" \
    && ln -s /opt/pagemill/bin/pagemill /usr/local/bin/pagemill

WORKDIR /project
COPY deploy/gpu/ocr.yaml deploy/gpu/gateway.yaml ./
ENV PAGEMILL_PROJECT=/project/ocr.yaml
EXPOSE 8080
# The first start downloads the model.
HEALTHCHECK --start-period=1h CMD ["curl", "-fsS", "-o", "/dev/null", "http://127.0.0.1:8080/health"]
ENTRYPOINT ["tini", "--"]
CMD ["pagemill", "serve", "--host", "0.0.0.0", "--port", "8080"]
