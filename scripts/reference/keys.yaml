# What each key of the project file means, by section. `make reference` refuses a key that has no entry here.
introduction: |
  `pagemill.yaml` names a store, servers and datasets. `pagemill init` writes one, and beside it
  [a JSON Schema](../../pagemill/project/pagemill.schema.json) by which an editor completes and checks the keys.

  ```yaml
  # yaml-language-server: $schema=pagemill.schema.json
  servers:
    main:
      model: Qwen/Qwen3.5-4B
  datasets:
    products:
      source: crawl/
      schema: product.schema.json
      instruction: Extract the product that this page sells.
  ```

  - Relative paths start from the file. A key that is left empty has its default.
  - `${NAME}` and `${NAME:-default}` read the environment. `$${NAME}` is the text `${NAME}`.
  - An unknown or repeated key is an error that names its line.
  - Names begin with a letter and hold letters, digits, `_` and `-`. SQL needs quotes round one with a dash.
  - Only `true` and `false` are booleans, and dates stay text, as in JSON.
  - The file, and a schema's, may have 1 MB, 100,000 values and 100 levels, in any common encoding.

project:
  Top level:
    store: "Where the tables go: a folder, or `s3://bucket/prefix`."
    servers: The models, each under a name of your choice.
    datasets: What to read and what to get from it, each under a name of your choice.
    max_concurrent_runs: Partitions at work at a time, for `pagemill run` and the UI. Three keep one GPU full.
    postgres_url: >
      Keeps Dagster's runs and Pagemill's locks in PostgreSQL, for [several machines](../guides/scale-out.md). It begins
      `postgresql://`, `postgres://` or `postgresql+psycopg2://`, and takes libpq's parameters. The database must exist.
    celery_broker_url: >
      A `redis://` or `rediss://` URL, through which the UI hands its runs to `pagemill worker`. It needs the `celery`
      extra and `postgres_url`.
    review_url: Where people reach the reports and review pages, for the links in the UI. Default where `pagemill ui` serves them.
    cost: The figures of [the cost model](capacity.md#cost). With them, the report gives a cost too.

dataset:
  A dataset's source:
    task: "`extract` gives records by a schema, `answer` answers questions about pages, and `ocr` gives only text."
    source: A file, folder, glob or URL, or a list of them. See [sources](sources.md).
    storage_options: >
      Keys or headers for a remote source, passed to fsspec. An entry of `source` may have its own, beside its `url`. An
      `http(s)` URL takes only `headers`.
    from: In place of `source`, another dataset whose captures and Markdown this one takes, with the same ids.
    where: >
      With `from`, an SQL condition on the columns of `markdown` and `captures`, and the `keep_columns`. A document
      passes if any page does. The rest is `skipped`.
    include: >
      Globs on an item's URL, or on a loose file's name or path. `*` also matches `/`. A member of a ZIP or e-mail also
      matches by the files around it. The rest is `skipped`.
    exclude: Globs like those of `include`. What matches is `skipped`.
    html_column: A table's column of HTML. Default `html`, `raw_html`, `page_html` or `html_content`.
    markdown_column: Its column of Markdown, which passes through untouched. Default `markdown` or `md`.
    image_column: Its column of embedded images, or for `answer` of paths. Default `image`, `img` and the like.
    question_column: Its column of questions. Default `question` or `query`.
    url_column: Its column of addresses. Default `url`, `uri`, `page_url`, `source_url` or `link`.
    time_column: >
      Its column of capture times. Default `fetched_at`, `crawled_at`, `timestamp` and the like, or else the file's time.
    keep_columns: Columns of the source that reach the records, as text.
    questions: For `answer`, what is asked of every page of every image and PDF.
    max_page_bytes: The largest HTML or Markdown page, after decompression. A larger one is `unreadable`.
    max_document_bytes: The largest PDF, image or Office file.
    partition_size: Items in a new partition, roughly. A PDF counts as one, so lower it for long ones.
  New captures:
    schedule: A cron line. At each tick, new files are planned and every unfinished partition is run.
    timezone: Of the schedule, such as `Europe/Berlin`.
    watch: Run each new partition once, as soon as it is planned. One that fails for good waits for the schedule or a run.
    settle_s: The schedule and the sensor leave a file that changed more recently than this.
  Reading pages and scans:
    converter: How HTML becomes Markdown. It is a converter's name, or [its keys](#a-converter).
    ocr: "[What reads scans](scans.md#ocr): `tesseract`, `rapidocr`, or the name of a server."
    languages: Tesseract's codes, as a list or as `deu+eng`.
    ocr_mode: >
      With a server. In `block`, Surya finds the layout and reads each block. In `page`, it gets one request a page. In
      `markdown`, any vision model writes the page as Markdown.
    ocr_prompt: "With `ocr_mode: markdown`, what the model is asked. Default the page as Markdown."
    text_layer: "`never` sends every page of a PDF to OCR, even one with sound text."
    pdf_password: For locked PDFs. Write it as `${VARIABLE}`.
    dpi: >
      For rendering PDFs. Default 300 for OCR on this machine and 192 for a model. Unless it is set, local OCR gets a
      scan of 200 dpi or more in its own pixels.
    max_pixels: Larger pages are scaled to fit. Default 25,000,000 for OCR on this machine and 6,291,456 for a model.
    max_pages: The most pages in one file. A longer one is `unreadable`.
    page_timeout_s: For the work on this machine on one page. Past it the page is `unreadable`.
    image_format: How images are sent to a model. Except for OCR, a sound PNG or JPEG that fits is sent as it is.
    jpeg_quality: Of those images.
    max_blocks: The most blocks that Surya reads on one page.
    ocr_retries: Further tries after an OCR reply that loops, is cut off or does not parse.
    ocr_max_tokens: The ceiling for one OCR reply. Default 8,192 for a block and 12,288 for a page; with `markdown`, 8,192 or half the context.
  Asking the model:
    server: The entry of `servers` that answers. Default the only one.
    escalate_to: >
      A second server, for the items that failed or have a value that is not in the page or is under `min_confidence`.
      Its outcome stands, unless it fails where the first did not. `model` and `escalated` say which answered.
    schema: >
      For `extract`, a [JSON Schema](schemas.md), inline or as a JSON or YAML file. Or a Pydantic class, as
      `models.py:Invoice` or `package.module:Invoice`.
    input: >
      [What the model is shown](scans.md#showing-the-model-the-page) of a PDF or scan: its `text`, its `image`, or `both`.
    instruction: What to extract. For `answer`, the line after the question. Default a general one.
    prompt_template: >
      The exact user message, as for a fine-tune. No system message is added to it. It fills in `{markdown}`, `{url}`,
      `{schema}` and `{instruction}`, or for `answer` `{question}` and `{instruction}`. `{{ markdown }}` works too, and
      all other braces stay.
    system_prompt: The exact system message. It fills in `{schema}` and `{instruction}`. Default those two.
    max_output_tokens: >
      The longest reply, and at most three quarters of the context. For `answer` the default is 128. After you raise it,
      the next run asks again for the `cut_off` rows.
    max_input_tokens: A lower limit on the prompt. Default what the context leaves.
    extra_body: More fields for each request, such as `seed`.
    records_from: An array property of the schema, of which each element becomes a record. An empty list is valid.
    unit: "With `document`, a PDF or TIFF gives one extraction. `page` makes one extraction of each page."
    allow_no_record: >
      Lets the model reply `{"no_record": true}`. The item gets the status `no_record`, which is no failure. Without it,
      constrained decoding invents a product on an About page.
    decimals: Whether what Pydantic writes for a `Decimal` gets an exact decimal column.
    before: A [step](../guides/python.md#steps) on the text before the model sees it, as `steps.py:redact`.
    after: A [step](../guides/python.md#steps) on each record, as `steps.py:tidy`.
    templates: Learn [each site's layout](../guides/templates.md), and ask the model only where that fails.
    variants: For `pagemill eval`, named sets of keys that replace the dataset's.
  Quality:
    gold: "[Labels](quality.md#labels), as CSV, JSON Lines or Parquet. A file that cannot be used stops a run before any model loads."
    target_accuracy: >
      Review gets what the labels cannot show to be [this accurate](quality.md#a-target-for-accuracy). One number, or one
      for each field named.
    min_confidence: A value under it goes to review, and its item to `escalate_to`.
    second_read: >
      For `extract`, ask again with the fields in reverse order where a value's probability is under 0.9, or under the
      number given. Agreement raises its score and disagreement lowers it. The first reply stays the record. It applies
      to items that are asked from then on.
    inferred: >
      Fields that need not stand in the page, with all that they hold. A name matches at any depth, so `note` covers
      `offers[0].note`. `"x-inferred": true` in the schema does the same.
    min_valid_share: The check `valid_share`. It is valid items ÷ (items − skipped), over the whole dataset.
    min_accuracy: For `extract`, the least share right of each field named. These are the checks `accuracy_FIELD`.
    min_anls: For `answer`, the check `anls`.
    min_exact_match: For `answer`, the check `exact_match`.
    max_cer: For `ocr`, the check `cer`.

converter:
  A converter:
    name: >
      `pagemill` gives front matter and the main content. `full` (or `whole_page`) adds navigation, banners and hidden
      panels. `trafilatura` gives its own Markdown, unchanged. `module:function` is [your own](markdown.md#your-own-converter).
    links: Keep the targets of links and images, made absolute. Without it, `pagemill` and `full` do not use the capture's URL.
    fallback: For `pagemill`, ask trafilatura when under 200 characters were kept and over 400 of prose were left out.
    options: Keywords for `trafilatura.extract`, or for your function.

server:
  Where a server runs:
    model: A Hugging Face name, or a folder. With `url`, the name that the server answers to.
    engine: >
      `vllm` installs and starts the official vLLM, and `embedded` runs on the CPU. The default, `auto`, takes `vllm`
      where `nvidia-smi` shows a GPU. Give at most one of `engine`, `command`, `url` and `gateway`.
    command: >
      Your own program, such as `[/opt/vllm/bin/vllm, serve]`. It runs in the project's folder, with `MODEL --port N` and
      the flags appended.
    url: Replicas that are running already. A URL with no path is tried with `/v1` first. It may hold no credentials.
    gateway: A gateway on another machine, with the same model and version of Pagemill. Its limits apply.
    api_key: Sent to the replicas, and required of the gateway's own callers. Write it as `${VARIABLE}`.
    model_version: With `url` or `gateway`, change it when the model behind the name changes.
    extra_body: Fields for every request. They override the pipeline's own, and `null` removes one.
  A server that Pagemill starts:
    revision: A branch, tag or commit. Default the main branch, whose moving redoes nothing. The report records the commit.
    tokenizer: A Hugging Face name or a folder. Default the model's.
    tokenizer_revision: Default `revision`, or `main` for another `tokenizer`.
    served_name: The name that the server answers to. Default `model` as written.
    vllm_version: "For `engine: vllm`. Default 0.32.0. One before 0.16 may need `profile: none`."
    profile: A [set of flags](engines.md#profiles) for vLLM. The default suits the task.
    args: >
      More flags. Each replaces the profile's flag of that name, in any of vLLM's spellings. `--port`, `--api-key` (write
      `api_key`) and `--hf-token` (set `HF_TOKEN`) are refused.
    replicas: Copies of the model, one on each GPU or group of GPUs.
    gpus: >
      `nvidia-smi`'s numbers or UUIDs, within `CUDA_VISIBLE_DEVICES`. Default the first visible ones. `[0, 1]` gives two
      replicas a GPU each, or one replica both. A group, as in `[[0, 1], [2, 3]]`, runs with tensor parallelism. With
      `[0, 0]`, two replicas split one GPU's memory.
    gpu_memory_utilization: >
      The share of each GPU that a replica takes. Default 0.92, less what a desktop holds. If less than half of that is
      free, or less than a share that you wrote, the start is refused.
    share_gpu: Run beside other servers on a GPU, and take no turns. Lower `gpu_memory_utilization` to match.
  A server's limits:
    max_in_flight: Requests on each replica. It is also vLLM's `--max-num-seqs`; left out, it follows that of `args` or the profile.
    request_timeout_s: Counted from the moment that a request gets its slot.
    idle_stop_s: How long the model stays loaded with no lease and no request.
    load_timeout_s: For a replica to download and load its model.
    down_timeout_s: >
      How long every `url`, or the `gateway`, may be down before the run stops. A model's loading does not count. Unless
      given, it is 20 at first contact with a `url`.
    max_online_queue: Online requests that may wait for a slot. More get 429 with `Retry-After`.
    max_request_mb: A request's body, also after gunzip. A larger one gets 413. Online bodies may total 512 MB.
  A hosted server:
    headers: More HTTP headers, kept as secret as the key.
    requests_per_minute: A rate limit. Requests are spread evenly.
    tokens_per_minute: A rate limit. Tokens are guessed, then corrected by each reply.
    context_tokens: Pages are shortened, and documents split, to fit it. Default the server's own, or 32,768.
    structured_output: Write `json_object` or `none` for a server that cannot enforce a schema.
    max_usd: A limit for all of this server's runs together. Raise it to resume. It needs both prices.
    usd_per_million_input_tokens: Your price for tokens read.
    usd_per_million_output_tokens: Your price for tokens written, with those of reasoning.

cost:
  Cost:
    items_per_hour: The capacity. Default the bench's or the report's valid items an hour.
    demand: The share of capacity that is sold.
    hardware_usd: The price of the whole machine. The default is a guess, and the output says so.
    active_kw: Its power at work. The default is a guess too.
    idle_kw: Its power at rest. The default is a guess too.
    years: The life of the hardware.
    upkeep_share: Yearly upkeep, as a share of its price.
    hours_per_month: The hours that it runs.
    pue: The factor on power for cooling and losses.
    usd_per_kwh: The price of power.
    pages_per_item: For the cost of 1,000 pages. A report gives its own.
    backlog: Show the time and cost of so many items at full demand. Default the report's items, less the skipped.
    price_per_1000: Show the demand at which 1,000 items cost this much.
    price_per_1000_pages: In its place, for a price by the page.
