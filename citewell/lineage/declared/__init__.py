"""Files that state lineage or meaning outright: dbt properties and artifacts, glossaries and run events."""
