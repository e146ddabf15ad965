"""The first layer: only one query passes, and it calls nothing that writes, reads files or runs other SQL."""

import re
from collections.abc import Collection, Iterator

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokenizer_core import Token, TokenType

from citewell.core.errors import one_line
from citewell.warehouse.values import Kind, RefusedError

_MAX_STATEMENT_CHARACTERS = 100_000

_OPENINGS = {"SELECT", "WITH", "VALUES", "TABLE", "("}
_DUCKDB_OPENINGS = {*_OPENINGS, "FROM", "PIVOT", "UNPIVOT", "DESCRIBE", "SUMMARIZE", "SHOW"}
_QUERIES = (exp.Query, exp.Values, exp.Pivot, exp.Describe, exp.Summarize, exp.Show)
_WRITES = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.TruncateTable, exp.Command, exp.Set, exp.Pragma)

_EVERYWHERE = "nextval|setval|getenv|load_extension"
_DENIED = {
    "sqlite": f"{_EVERYWHERE}|readfile|writefile|edit|fsdir|zipfile|fts3_tokenizer|pragma_optimize",
    "duckdb": rf"""{_EVERYWHERE}|glob|sniff_csv|query|query_table|json_execute_serialized_sql|sleep_ms|write_log
        |read_\w+|parquet_\w+|\w+_scan|st_read\w*|(postgres|mysql|sqlite|odbc)_\w+|\w+_secrets?|(force_)?checkpoint
        |(en|dis)able_(logging|profiling)|truncate_duckdb_logs|\w+_grammar_extension|\w+_external_resource(_type)?""",
    "postgres": rf"""{_EVERYWHERE}|set_config|dblink\w*|\w+_to_xml\w*|ts_stat|ts_rewrite|crosstab\d?|connectby
        |lo_(import|export|unlink|creat|create|open|put|from_bytea|truncate\d*)|lowrite
        |pg_(read|ls|file|logdir|create|drop|copy|replication|logical|backup|log|advisory|try_advisory|import)_\w+
        |pg_(stat_file|stat_reset\w*|stat_statements_reset|terminate_backend|cancel_backend|reload_conf|rotate_logfile)
        |pg_(sleep\w*|notify|promote|switch_wal|wal_replay_\w+|start_backup|stop_backup|export_snapshot)""",
    # identifier() can spell the name of any other.
    "databricks": r"""identifier|(try_)?reflect|java_method|(try_)?secret|list_secrets|http_request|remote_query
        |read_\w+|cloud_files\w*|list_files|ai_\w+|vector_search""",
}
_DATA_READERS = {"read_csv", "read_csv_auto", "read_parquet", "parquet_scan"}
_FILE_NAME = re.compile(r"^[/~.]|^\w:[/\\]|://|\.([ct]sv|parquet|(nd)?jsonl?|gz|zst|txt|xlsx|(duck)?db)$", re.I)
_TEXT_TOKENS = (TokenType.STRING, TokenType.NUMBER)


def check(sql: str, kind: Kind) -> tuple[str, ...]:
    """Raises RefusedError, or gives the paths that the query reads; only a query of data files may have any."""
    dialect = "duckdb" if kind == "files" else kind
    statement = _one_query(sql, dialect, _DATA_READERS if kind == "files" else ())
    files = tuple(_files_read(statement)) if dialect == "duckdb" else ()
    if files and kind != "files":
        raise RefusedError.because("the query reads a file outside the database")
    return files


def check_databricks(sql: str) -> tuple[str, ...]:
    """Raises RefusedError, or gives the catalogs that the query names, in lower case."""
    # Spark fills in ${…} before it parses, and lets a backslash carry a comment on to the next line.
    if re.search(r"\$\{|\\[\r\n]", sql):
        raise RefusedError.because("${…} and a backslash at the end of a line cannot be checked")
    statement = _one_query(sql, "databricks")
    if statement.find(exp.QueryTransform):
        raise RefusedError.because("TRANSFORM runs a program")
    tables = list(statement.find_all(exp.Table))
    if any("/" in part.name for table in tables for part in table.parts):
        raise RefusedError.because("the query reads a file outside the database")
    return tuple(dict.fromkeys(table.catalog.lower() for table in tables if table.catalog))


def _one_query(sql: str, dialect: str, allowed: Collection[str] = ()) -> exp.Expr:
    tokens, statement = _parse_one(sql, dialect)
    if write := statement.find(*_WRITES):
        raise RefusedError.because(f"the statement holds {write.key.upper()}")
    if not isinstance(statement, _QUERIES):
        raise RefusedError.because("the statement is not a query")
    if statement.find(exp.Into):
        raise RefusedError.because("SELECT INTO creates a table")
    if statement.find(exp.Lock):
        raise RefusedError.because("FOR UPDATE and FOR SHARE lock rows")
    for name in _called(tokens, dialect):
        if re.fullmatch(_DENIED[dialect], name, re.VERBOSE) and name not in allowed:
            raise RefusedError.because(f"{name}() can change something or reach outside the database")
    return statement


def _parse_one(sql: str, dialect: str) -> tuple[list[Token], exp.Expr]:
    if len(sql) > _MAX_STATEMENT_CHARACTERS:
        raise RefusedError.because(f"the statement is longer than {_MAX_STATEMENT_CHARACTERS:,} characters")
    if re.search("[\0\ud800-\udfff]", sql):
        raise RefusedError.because("the statement holds bytes that are not text")
    if dialect != "sqlite" and re.search(r'(?<![\w"])u&"', sql, re.IGNORECASE):
        raise RefusedError.because('a name written as U&"…" cannot be checked')
    grammar = Dialect.get_or_raise(dialect)
    try:
        tokens = grammar.tokenize(sql)
        while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
            tokens.pop()
        if not tokens:
            raise RefusedError.because("the statement is empty")
        if any(token.token_type == TokenType.SEMICOLON for token in tokens):
            raise RefusedError.because("there is more than one statement")
        if (opening := tokens[0].text.upper()) not in (_DUCKDB_OPENINGS if dialect == "duckdb" else _OPENINGS):
            raise RefusedError.because(f"a query does not start with {one_line(opening, 30)}")
        (statement,) = grammar.parser().parse(tokens, sql)
    except (SqlglotError, RecursionError) as error:
        raise RefusedError.because(f"the statement cannot be parsed ({parse_problem(error)})") from error
    assert statement is not None
    return tokens, statement


def parse_problem(error: Exception) -> str:
    if isinstance(error, ParseError) and error.errors:
        first = error.errors[0]
        return f"near '{one_line(first['highlight'] or ' ', 40)}' on line {first['line']}"
    return "it is nested too deeply" if isinstance(error, RecursionError) else "a quote or comment may not be closed"


def _called(tokens: list[Token], dialect: str) -> Iterator[str]:
    """Names as written, since the parser renames the functions it knows. PostgreSQL also reads `x.f` as `f(x)`."""
    types = [None, *(token.token_type for token in tokens), None]
    for before, token, after in zip(types, tokens, types[2:], strict=False):
        is_call = after == TokenType.L_PAREN or (dialect == "postgres" and before == TokenType.DOT)
        if is_call and token.token_type not in _TEXT_TOKENS:
            yield token.text.lower()


def _files_read(statement: exp.Expr) -> Iterator[str]:
    for node in statement.walk():
        if isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier) and _FILE_NAME.search(node.name):
            yield node.name
        elif isinstance(node, exp.ReadCSV):
            yield from _paths(node.this)
        elif isinstance(node, exp.ReadParquet) or (
            isinstance(node, exp.Anonymous) and node.name.lower() in _DATA_READERS
        ):
            yield from _paths(next(iter(node.expressions), None))


def _paths(argument: exp.Expr | None) -> Iterator[str]:
    for path in argument.expressions if isinstance(argument, exp.Array) else [argument]:
        if path is None or not path.is_string:
            raise RefusedError.because("a file must be named by a plain string")
        yield path.name
