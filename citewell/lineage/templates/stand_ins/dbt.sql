{# dbt's cross-database macros. They only have to parse and read the same columns; they are never run.
   Where dialects disagree on a function, a name that none of them knows keeps a date part from passing for a column. #}

{% macro type_string() %}{{ 'string' if target.type in ('bigquery', 'spark', 'databricks') else 'varchar' }}{% endmacro %}
{% macro type_timestamp() %}timestamp{% endmacro %}
{% macro type_float() %}float{% endmacro %}
{% macro type_numeric() %}numeric(28, 6){% endmacro %}
{% macro type_bigint() %}bigint{% endmacro %}
{% macro type_int() %}integer{% endmacro %}
{% macro type_boolean() %}boolean{% endmacro %}

{% macro current_timestamp() %}current_timestamp{% endmacro %}
{% macro current_timestamp_backcompat() %}current_timestamp{% endmacro %}
{% macro current_timestamp_in_utc() %}current_timestamp{% endmacro %}
{% macro current_timestamp_in_utc_backcompat() %}current_timestamp{% endmacro %}
{% macro date(year, month, day) %}dbt_date({{ year }}, {{ month }}, {{ day }}){% endmacro %}
{% macro dateadd(datepart, interval, from_date_or_timestamp) -%}
    dbt_dateadd('{{ datepart | replace("'", "") }}', {{ interval }}, {{ from_date_or_timestamp }})
{%- endmacro %}
{% macro datediff(first_date, second_date, datepart) -%}
    dbt_datediff('{{ datepart | replace("'", "") }}', {{ first_date }}, {{ second_date }})
{%- endmacro %}
{% macro date_trunc(datepart, date) %}dbt_date_trunc('{{ datepart | replace("'", "") }}', {{ date }}){% endmacro %}
{% macro last_day(date, datepart) %}dbt_last_day('{{ datepart | replace("'", "") }}', {{ date }}){% endmacro %}

{% macro cast(field, type) %}cast({{ field }} as {{ type }}){% endmacro %}
{% macro safe_cast(field, type) %}try_cast({{ field }} as {{ type }}){% endmacro %}
{% macro cast_bool_to_text(field) %}cast({{ field }} as {{ dbt.type_string() }}){% endmacro %}

{% macro concat(fields) %}concat({{ fields | join(', ') }}){% endmacro %}
{% macro hash(field) %}md5(cast({{ field }} as {{ dbt.type_string() }})){% endmacro %}
{% macro length(expression) %}length({{ expression }}){% endmacro %}
{% macro position(substring_text, string_text) %}position({{ substring_text }} in {{ string_text }}){% endmacro %}
{% macro replace(field, old_chars, new_chars) %}replace({{ field }}, {{ old_chars }}, {{ new_chars }}){% endmacro %}
{% macro right(string_text, length_expression) %}right({{ string_text }}, {{ length_expression }}){% endmacro %}
{% macro split_part(string_text, delimiter_text, part_number) -%}
    split_part({{ string_text }}, {{ delimiter_text }}, {{ part_number }})
{%- endmacro %}
{% macro string_literal(value) %}'{{ value }}'{% endmacro %}
{% macro escape_single_quotes(expression) %}{{ expression | string | replace("'", "''") }}{% endmacro %}
{% macro equals(expr1, expr2) %}({{ expr1 }} is not distinct from {{ expr2 }}){% endmacro %}

{% macro any_value(expression) %}any_value({{ expression }}){% endmacro %}
{% macro bool_or(expression) %}bool_or({{ expression }}){% endmacro %}
{% macro listagg(measure, delimiter_text="','", order_by_clause=none, limit_num=none) -%}
    string_agg({{ measure }}, {{ delimiter_text }} {{ order_by_clause or '' }}{{ ' limit ' ~ limit_num if limit_num }})
{%- endmacro %}

{% macro array_construct(inputs=[], data_type=none) %}dbt_array({{ inputs | join(', ') }}){% endmacro %}
{% macro array_append(array, new_element) %}dbt_array_append({{ array }}, {{ new_element }}){% endmacro %}
{% macro array_concat(array_1, array_2) %}dbt_array_concat({{ array_1 }}, {{ array_2 }}){% endmacro %}

{% macro except() %}except{{ ' distinct' if target.type == 'bigquery' }}{% endmacro %}
{% macro intersect() %}intersect{{ ' distinct' if target.type == 'bigquery' }}{% endmacro %}

{% macro date_spine(datepart, start_date, end_date) -%}
    select dbt_date_spine('{{ datepart }}', {{ start_date }}, {{ end_date }}) as date_{{ datepart }}
{%- endmacro %}
{% macro generate_series(upper_bound) %}select dbt_series({{ upper_bound }}) as generated_number{% endmacro %}
