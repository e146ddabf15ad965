# From the root of the checkout:
#   docker build --file deploy/Dockerfile --target full --tag citewell:0.1.0 .
#   docker build --file deploy/Dockerfile --target slim --tag citewell:0.1.0-slim .
ARG BASE=python:3.11-slim-bookworm

# The dependencies have stages of their own, so that a change to the code installs none of them again.
FROM ${BASE} AS recipe
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/citewell/bin:$PATH
WORKDIR /source
COPY pyproject.toml constraints.txt ./
COPY deploy/requirements.py deploy/
RUN python -m venv /opt/citewell

FROM recipe AS slim-dependencies
RUN python deploy/requirements.py slim > requirements.txt \
    && pip install --constraint constraints.txt --requirement requirements.txt

FROM recipe AS full-dependencies
# PyPI's torch brings several GB of CUDA.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --no-deps --index-url "$TORCH_INDEX" --constraint constraints.txt torch
RUN python deploy/requirements.py full > requirements.txt \
    && pip install --constraint constraints.txt --requirement requirements.txt

FROM recipe AS wheel
COPY README.md LICENSE ./
COPY citewell citewell
RUN pip wheel --no-deps --wheel-dir /wheel .

# It writes only to its home and to /tmp.
FROM ${BASE} AS runtime
RUN useradd --uid 10001 --user-group --home-dir /tmp --no-create-home --shell /usr/sbin/nologin citewell \
    && install --directory --owner citewell --group citewell /var/lib/citewell
ENV PATH=/opt/citewell/bin:$PATH CITEWELL_HOME=/var/lib/citewell HOME=/tmp PYTHONUNBUFFERED=1
WORKDIR /var/lib/citewell
ENTRYPOINT ["citewell"]
CMD ["--help"]

FROM runtime AS slim
COPY --from=slim-dependencies /opt/citewell /opt/citewell
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-cache-dir --no-deps /wheel/*.whl
USER 10001:10001

FROM runtime AS full
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git tesseract-ocr \
    && rm -rf /var/lib/apt/lists/*
COPY --from=full-dependencies /opt/citewell /opt/citewell
RUN --mount=from=wheel,source=/wheel,target=/wheel pip install --no-cache-dir --no-deps /wheel/*.whl
# The default models are baked in, so that a new replica downloads nothing.
ENV HF_HOME=/opt/models
RUN citewell doctor embeddings reranker entailment --home /tmp/scratch \
    && chmod -R a+rX /opt/models \
    && find /tmp -mindepth 1 -delete
USER 10001:10001
