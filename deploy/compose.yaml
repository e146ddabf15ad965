# Citewell on one host. docs/deployment.md is the guide.
name: citewell

# The passwords go into URLs, so make them of letters and digits. A variable with no value is passed on if it is set.
x-secrets:
  - &store
    STORE_URL: postgresql://citewell:${POSTGRES_PASSWORD:?}@postgres:5432/citewell
  - &auth
    AUTH_SECRET: ${AUTH_SECRET:?}
  - &graph-writer
    GRAPH_URL: http://writer:${GRAPH_WRITER_PASSWORD:?}@arcadedb:2480/citewell
  - &graph-reader
    GRAPH_READER_URL: http://reader:${GRAPH_READER_PASSWORD:?}@arcadedb:2480/citewell
  - &models
    CITEWELL_API_KEY:
    OPENAI_API_KEY:
    AZURE_OPENAI_API_KEY:

x-container: &container
  image: citewell:slim
  build: {context: .., dockerfile: deploy/Dockerfile, target: slim}
  pull_policy: never
  init: true
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]
  restart: unless-stopped

x-slim: &slim
  <<: *container
  stop_grace_period: 35s
  volumes:
    - /var/lib/citewell
    - ./compose/citewell.toml:/var/lib/citewell/citewell.toml:ro
    - ./compose/registry:/etc/citewell-registry:ro
  depends_on:
    postgres: {condition: service_healthy}
  healthcheck: &ready
    test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:9464/healthz')"]
    interval: 10s
    start_period: 5m

x-full: &full
  <<: *slim
  image: citewell:full
  build: {context: .., dockerfile: deploy/Dockerfile, target: full}

services:
  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    shm_size: 1g
    environment:
      POSTGRES_USER: citewell
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      # Over TCP, as the server that sets up a new database listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, citewell]
      interval: 5s
      start_period: 1m

  arcadedb:
    image: arcadedata/arcadedb:26.10.2
    restart: unless-stopped
    environment:
      JAVA_OPTS: -Darcadedb.server.rootPassword=${GRAPH_ROOT_PASSWORD:?} -Darcadedb.server.mode=production
      # Its default opens a management port that asks for no password.
      ARCADEDB_JMX: -XX:+DisableAttachMechanism
    volumes:
      - graph:/home/arcadedb/databases
      - graph-accounts:/home/arcadedb/config
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:2480/api/v1/ready"]
      interval: 5s
      start_period: 1m

  graph-setup:
    <<: *container
    restart: "no"
    entrypoint: [python, /etc/citewell-graph-setup.py]
    volumes: ["./compose/graph_setup.py:/etc/citewell-graph-setup.py:ro"]
    environment:
      SERVER: http://arcadedb:2480
      ROOT_PASSWORD: ${GRAPH_ROOT_PASSWORD:?}
      WRITER_PASSWORD: ${GRAPH_WRITER_PASSWORD:?}
      READER_PASSWORD: ${GRAPH_READER_PASSWORD:?}
    depends_on:
      arcadedb: {condition: service_healthy}

  # The chat calls the gateway at gateway.url, which may be plain HTTP only on loopback. So the two share this
  # container's network, which lasts while either of them restarts.
  front:
    <<: *container
    entrypoint: [sleep, infinity]
    ports: ["127.0.0.1:8760:8760", "127.0.0.1:8501:8501"]

  gateway:
    <<: *slim
    network_mode: service:front
    command: gateway --host 0.0.0.0 --monitor-port 9464
    environment:
      <<: [*store, *auth]
      GATEWAY_SECRET:
      ATLASSIAN_SECRET:
      GITHUB_SECRET:
      GOOGLE_SECRET:

  chat:
    <<: *full
    network_mode: service:front
    command: ui --no-browser --host 0.0.0.0 --monitor-port 9465
    environment:
      <<: [*store, *auth, *graph-writer, *graph-reader, *models]
      CHAT_SECRET:
    healthcheck:
      <<: *ready
      test: [CMD, python, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:9465/healthz')"]

  api:
    <<: *full
    command: api --no-worker --url ${API_URL:-http://127.0.0.1:8770} --host 0.0.0.0 --monitor-port 9464
    ports: ["127.0.0.1:8770:8770"]
    environment:
      <<: [*store, *auth, *graph-reader, *models]

  worker:
    <<: *full
    command: worker --host 0.0.0.0 --monitor-port 9464
    environment:
      <<: [*store, *graph-writer, *models]
    depends_on:
      postgres: {condition: service_healthy}
      graph-setup: {condition: service_completed_successfully}

  sync:
    <<: *full
    profiles: [sync]
    command: sync --no-wait --every 10m --host 0.0.0.0 --monitor-port 9464
    environment:
      <<: [*store, *graph-writer]
      CONFLUENCE_TOKEN:
      JIRA_TOKEN:
      GITHUB_TOKEN:
      DATABRICKS_TOKEN:
      GOOGLE_DRIVE_KEY:

  domain-search:
    <<: *full
    command: serve domain-search --http --url http://domain-search:8765/mcp --host 0.0.0.0 --monitor-port 9464
    environment:
      <<: [*store, *auth, *graph-reader, *models]

  code:
    <<: *slim
    command: serve code --http --url http://code:8765/mcp --host 0.0.0.0 --monitor-port 9464
    environment:
      <<: [*store, *auth]

  lineage-graph:
    <<: *slim
    command: serve lineage-graph --http --url http://lineage-graph:8765/mcp --host 0.0.0.0 --monitor-port 9464
    environment:
      <<: [*store, *auth]

  live-sql:
    <<: *slim
    command: serve live-sql --http --url http://live-sql:8765/mcp --host 0.0.0.0 --monitor-port 9464
    environment:
      <<: [*store, *auth]
      WAREHOUSE_URL:

  atlassian:
    <<: *slim
    command: serve atlassian --http --url http://atlassian:8765/mcp --host 0.0.0.0 --monitor-port 9464
    environment:
      <<: [*store, *auth]
      ATLASSIAN_SECRET:

  github:
    <<: *slim
    command: serve github --http --url http://github:8765/mcp --host 0.0.0.0 --monitor-port 9464
    environment:
      <<: [*store, *auth]
      GITHUB_SECRET:

  databricks:
    <<: *slim
    command: serve databricks --http --url http://databricks:8765/mcp --host 0.0.0.0 --monitor-port 9464
    environment:
      <<: [*store, *auth]
      DATABRICKS_SECRET:

  google-drive:
    <<: *slim
    command: serve google-drive --http --url http://google-drive:8765/mcp --host 0.0.0.0 --monitor-port 9464
    environment:
      <<: [*store, *auth]
      GOOGLE_SECRET:

  tracker-write:
    <<: *slim
    command: serve tracker-write --http --url http://tracker-write:8765/mcp --host 0.0.0.0 --monitor-port 9464
    environment:
      <<: [*store, *auth]
      ATLASSIAN_SECRET:

volumes:
  postgres:
  graph:
  graph-accounts:
