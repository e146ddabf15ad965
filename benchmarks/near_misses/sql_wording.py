"""How an analyst words the facts of a query. {it} is the query or one of its CTEs."""

EQUALS = (
    "{it} [keeps only|leaves out] rows whose {column} is {value}.",
    "Rows with a {column} of {value} are [the only ones kept|filtered out] in {it}.",
    "{it} [is limited to|excludes] records where {column} equals {value}.",
    "In {it}, a row is [kept only|dropped] if its {column} is {value}.",
    "A filter in {it} [selects|removes] the records that have {column} set to {value}.",
)
LISTED = (
    "{it} [accepts|leaves out] {value} as a value of {column}.",
    "{value} is one of the {column} values that {it} [keeps|excludes].",
    "The filter on {column} in {it} [allows|rejects] {value}, among other values.",
    "In {it}, rows with a {column} of {value} [pass|fail] the filter on that column.",
    "The {column} values [included in|excluded from] {it} cover {value}.",
)
MISSING = (
    "{it} [keeps only|leaves out] rows with no {column}.",
    "Rows where {column} is null are [the only ones kept|dropped] in {it}.",
    "{it} requires {column} to be [null|populated].",
    "In {it}, records missing {column} are [selected|filtered out].",
    "{it} is restricted to rows [without|with] a value for {column}.",
)
THRESHOLD = (
    "{it} keeps only rows where {column} is [{more}|{less}] {value}.",
    "In {it}, {column} has to be [{more}|{less}] {value}.",
    "{it} is limited to records whose {column} is [{more}|{less}] {value}.",
    "A row passes the filter in {it} only if its {column} is [{more}|{less}] {value}.",
    "{it} drops a row unless {column} is [{more}|{less}] {value}.",
)
RANGE = (
    "{it} keeps only rows with {column} from {low} to {high}.",
    "In {it}, {column} must lie between {low} and {high}.",
    "{it} is limited to records whose {column} is in the range {low} through {high}.",
    "The filter on {column} in {it} runs from {low} up to {high}.",
    "{it} leaves out rows where {column} is below {low} or above {high}.",
)
INTERVAL = (
    "{it} works out a point in time {span} [after|before] {column}.",
    "{it} [adds {span} to|subtracts {span} from] {column}.",
    "In {it}, {column} is shifted [forward|back] by {span}.",
    "A date calculation in {it} goes {span} [ahead|back] from {column}.",
    "{it} uses a date that is {span} [later|earlier] than {column}.",
)
SOURCE = (
    "{it} reads from {table}.",
    "{table} is a direct input of {it}.",
    "{it} takes its rows from {table}.",
    "{it} is built on {table}.",
    "The data in {it} is selected from {table}.",
)
JOIN = (
    "{it} joins {table} on {column}.",
    "In {it}, {table} is matched using {column}.",
    "{column} is a join key for {table} in {it}.",
    "{it} brings in {table} by matching on {column}.",
    "The join to {table} in {it} uses {column}.",
)
AGGREGATE = (
    "In {it}, {alias} is the {function} {column}.",
    "{it} computes {alias} as the {function} {column}.",
    "{alias} holds the {function} {column} in {it}.",
    "The {function} {column} is reported as {alias} by {it}.",
    "{it} takes the {function} {column} and calls it {alias}.",
)
RENAME = (
    "{it} renames {column} to {alias}.",
    "In {it}, {alias} comes from {column}.",
    "{it} exposes {column} under the name {alias}.",
    "{alias} in {it} is taken from the {column} column.",
    "The input column {column} becomes {alias} in {it}.",
)
ORDER = (
    "{it} orders {rows} by {column}, [ascending|descending].",
    "In {it}, {rows} are sorted by {column} from [lowest to highest|highest to lowest].",
    "{it} puts the [smallest|largest] {column} first when it sorts {rows}.",
    "{it} sorts {rows} in [ascending|descending] order of {column}.",
    "{it} arranges {rows} by [increasing|decreasing] {column}.",
)
