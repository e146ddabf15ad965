"""Which dialect a name or a text stands for."""

import re

from citewell.core.errors import UsageError

_CHOICES = (
    "athena bigquery clickhouse databricks doris dremio drill druid duckdb exasol fabric hive materialize mysql oracle "
    "postgres presto redshift risingwave singlestore snowflake spark sqlite starrocks teradata trino tsql"
)
_OTHER_NAMES = {
    "alloydb": "postgres",
    "azuresql": "tsql",
    "bq": "bigquery",
    "cockroachdb": "postgres",
    "glue": "spark",
    "googlesql": "bigquery",
    "greenplum": "postgres",
    "impala": "hive",
    "mariadb": "mysql",
    "motherduck": "duckdb",
    "mssql": "tsql",
    "pg": "postgres",
    "plsql": "oracle",
    "postgresql": "postgres",
    "sparksql": "spark",
    "sqlite3": "sqlite",
    "sqlserver": "tsql",
    "starburst": "trino",
    "synapse": "tsql",
    "tidb": "mysql",
    "timescaledb": "postgres",
    "transactsql": "tsql",
    "vertica": "postgres",
}
_FALLBACKS = (
    "snowflake",
    "bigquery",
    "postgres",
    "duckdb",
    "databricks",
    "tsql",
    "mysql",
    "redshift",
    "trino",
    "oracle",
)
_TRIES_AFTER_A_NAMED_DIALECT = 6
_SIGNS = {
    "snowflake": r"\b(?:iff|flatten|object_construct|zeroifnull|div0|try_to_\w+)\s*\("
    r"|\b(?:transient|timestamp_[nl]tz)\b|::\s*(?:variant|number|string)\b",
    "bigquery": r"`[\w-]+\.[\w.*-]+`|\b(?:safe_cast|safe_divide|countif|generate_date_array|timestamp_sub|offset)\("
    r"|\b(?:u?int64|float64|_table_suffix|_partitiontime)\b|\* except\s*\(|\b(?:struct|array)<|\bin unnest\(|^#",
    "tsql": r"^[ \t]*go[ \t\r]*$|\b(?:from|join|into|table|update)\s+(?:\[|#\w)|\bdbo\b|\bnolock\b|\bdeclare\s+@"
    r"|\bset nocount\b|\b(?:cross|outer) apply\b|\bnvarchar\b|\bselect\s+top\b",
    "databricks": r"\blateral view\b|\busing (?:delta|parquet)\b|\b(?:collect_list|collect_set|explode)\("
    r"|\bstored as\b",
    "duckdb": r"\bread_(?:parquet|csv|json)\w*\(|\b(?:list_\w+|struct_pack)\(",
    "postgres": r"\b(?:plpgsql|jsonb\w*|bigserial|on conflict|distinct on)\b|::\s*(?:text|regclass)\b",
    "redshift": r"\b(?:distkey|sortkey|diststyle|no schema binding)\b",
    "mysql": r"\b(?:auto_increment|on duplicate key|straight_join|delimiter\s+\W\W)|\bengine\s*=\s*innodb",
    "oracle": r"\b(?:varchar2|rownum|from dual)\b|\(\+\)",
}
_SIGN_PATTERNS = {dialect: re.compile(signs, re.MULTILINE) for dialect, signs in _SIGNS.items()}
_LINE_COMMENT = re.compile(r"--.*")
_SAMPLE_LENGTH = 20_000


def checked_dialect(name: str) -> str:
    """The parser's name for a dialect, a database or a dbt adapter. No name stays empty, which means "guess"."""
    if name.strip() and not known_dialect(name):
        raise UsageError(f"Unknown SQL dialect {name!r}. Choose one of: {', '.join(_CHOICES.split())}.")
    return known_dialect(name)


def known_dialect(name: str) -> str:
    """As `checked_dialect`, but empty for a name it does not know."""
    plain = re.sub(r"[\s_-]", "", name.lower()).removeprefix("dbt")
    return plain if plain in _CHOICES.split() else _OTHER_NAMES.get(plain, "")


def guessed_dialect(sql: str) -> str:
    """The dialect that most features of the text belong to; empty if it shows none."""
    sample = _LINE_COMMENT.sub("", sql[:_SAMPLE_LENGTH].lower())
    scores = {dialect: len(set(signs.findall(sample))) for dialect, signs in _SIGN_PATTERNS.items()}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else "bigquery" if "`" in sample else ""


def dialects_to_try(first: str, *, named: bool) -> tuple[str, ...]:
    others = _FALLBACKS[:_TRIES_AFTER_A_NAMED_DIALECT] if named else _FALLBACKS
    return tuple(dict.fromkeys(filter(None, (first, *others))))
