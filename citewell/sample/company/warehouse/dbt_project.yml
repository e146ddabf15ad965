name: larkspout
version: "1.4.0"
config-version: 2
profile: larkspout_duckdb

model-paths: ["models"]

models:
  larkspout:
    staging:
      +schema: staging
      +materialized: view
      +tags: ["core"]
    marts:
      +schema: marts
      +materialized: table
