# What all services share. Copy it, and give your copy before each service's values:
#   helm upgrade --install gateway deploy/helm/citewell --values site.yaml --values deploy/helm/values/gateway.yaml
images:
  full: registry.example.com/citewell:0.1.0
  slim: registry.example.com/citewell:0.1.0-slim

# citewell.toml
config:
  store:
    url_env: STORE_URL
  graph:
    url_env: GRAPH_URL
    reader_url_env: GRAPH_READER_URL
  gateway:
    url: https://citewell.example.com/mcp
  # With no issuer, `citewell token create` makes the tokens.
  auth:
    secret_env: AUTH_SECRET
    curators: [data-platform]
    chat:
      url: https://chat.example.com
    grants:
      atlassian:
        type: atlassian
        client_id: your-oauth-app
        client_secret_env: ATLASSIAN_SECRET
        connectors: [jira]
  connectors:
    jira:
      type: jira
      url: https://jira.example.com
      token_env: JIRA_TOKEN
  databases:
    warehouse:
      url_env: WAREHOUSE_URL
      readers: [analysts]

secrets:
  STORE_URL: {secret: citewell, key: store-url}
  GRAPH_URL: {secret: citewell, key: graph-url}
  GRAPH_READER_URL: {secret: citewell, key: graph-reader-url}
  AUTH_SECRET: {secret: citewell, key: auth-secret}
  ATLASSIAN_SECRET: {secret: citewell-sources, key: atlassian-secret}
  JIRA_TOKEN: {secret: citewell-sources, key: jira-token}
  WAREHOUSE_URL: {secret: citewell-sources, key: warehouse-url}

mtls:
  enabled: true

# The API's address, which is also the audience of its tokens.
apiUrl: https://api.example.com
