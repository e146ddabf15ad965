"""dbt's Jinja, rendered in a sandbox."""
