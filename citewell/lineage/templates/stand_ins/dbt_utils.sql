{# For projects whose dbt_utils is not installed. Each reads the same columns and gives the same names as the original.
   Whole queries start on a new line, as the originals do: models rely on that to end a comment. #}

{% macro star(from, relation_alias=false, except=[], prefix='', suffix='', quote_identifiers=true) -%}
    {%- do stood_in() -%}
    {%- if prefix or suffix -%}
        {%- do stood_in('dbt_utils.star renames columns that are known only when dbt runs.') -%}
        dbt_unknown_star('{{ from }}', '{{ prefix }}', '{{ suffix }}', '{{ except | join(' ') }}') as dbt_unknown_star
    {%- else -%}
        {{ relation_alias ~ '.' if relation_alias }}*
        {%- if except %} {{ 'exclude' if target.type in ('snowflake', 'duckdb') else 'except' }} ({{ except | join(', ') }}){% endif -%}
    {%- endif -%}
{%- endmacro %}

{% macro generate_surrogate_key(field_list) -%}
    md5(concat({% for field in field_list -%}
        coalesce(cast({{ field }} as {{ dbt.type_string() }}), ''){{ ", '-', " if not loop.last }}
    {%- endfor %}))
{%- endmacro %}
{% macro surrogate_key(field_list) -%}
    {{ dbt_utils.generate_surrogate_key([field_list] + varargs | list if field_list is string else field_list) }}
{%- endmacro %}

{% macro group_by(n) %}group by {{ range(1, n + 1) | join(', ') }}{% endmacro %}

{% macro safe_add(field_list) -%}
    {%- for field in ([field_list] + varargs | list if field_list is string else field_list) -%}
        coalesce({{ field }}, 0){{ ' + ' if not loop.last }}
    {%- endfor -%}
{%- endmacro %}
{% macro safe_subtract(field_list) -%}
    {% for field in field_list %}coalesce({{ field }}, 0){{ ' - ' if not loop.last }}{% endfor %}
{%- endmacro %}
{% macro safe_divide(numerator, denominator) %}({{ numerator }}) / nullif({{ denominator }}, 0){% endmacro %}

{% macro union_relations(relations, column_override=none, include=[], exclude=[], source_column_name='_dbt_source_relation', where=none) -%}
    {%- do stood_in() -%}
    {%- for relation in relations %}
        select {% if source_column_name %}'{{ relation }}' as {{ source_column_name }}, {% endif -%}
        {{ include | join(', ') if include else dbt_utils.star(relation, except=exclude) }}
        {%- if column_override and not include %} replace (
            {%- for name, type in column_override.items() %}cast({{ name }} as {{ type }}) as {{ name }}{{ ', ' if not loop.last }}{% endfor -%}
        ){% endif %} from {{ relation }}{{ ' where ' ~ where if where }}{{ ' union all ' if not loop.last }}
    {%- endfor -%}
{%- endmacro %}

{% macro pivot(column, values, alias=true, agg='sum', cmp='=', prefix='', suffix='', then_value=1, else_value=0, quote_identifiers=true, distinct=false) -%}
    {%- for value in values -%}
        {%- set name = prefix ~ value ~ suffix -%}
        {{ agg }}({{ 'distinct ' if distinct }}case when {{ column }} {{ cmp }} '{{ dbt.escape_single_quotes(value) }}'
        {{- ' ' }}then {{ then_value }} else {{ else_value }} end)
        {%- if alias %} as {{ adapter.quote(name) if quote_identifiers else dbt_utils.slugify(name) }}{% endif -%}
        {{ ', ' if not loop.last }}
    {%- endfor -%}
{%- endmacro %}

{% macro unpivot(relation=none, cast_to='varchar', exclude=none, remove=none, field_name='field_name', value_name='value', quote_identifiers=false, table=none) -%}
    {%- do stood_in('dbt_utils.unpivot reads columns that are known only when dbt runs.') %}
    select {% for name in exclude or [] %}{{ name }}, {% endfor -%}
    dbt_unknown_names('{{ (remove or []) | join(' ') }}') as {{ field_name }},
    {{- ' ' }}cast(dbt_unknown_column as {{ cast_to }}) as {{ value_name }} from {{ relation or table }}
{%- endmacro %}

{% macro deduplicate(relation, partition_by=none, order_by=none, group_by=none, relation_alias=none) %}
    {% set keys = partition_by or group_by -%}
    {% set order = ' order by ' ~ order_by if order_by else '' -%}
    {% if target.type in ('trino', 'athena') -%}
        select distinct on ({{ keys }}) * from {{ relation_alias or relation }}{{ order }}
    {%- else -%}
        select * from {{ relation_alias or relation }} qualify row_number() over (partition by {{ keys }}{{ order }}) = 1
    {%- endif %}
{%- endmacro %}

{% macro width_bucket(expr, min_value, max_value, num_buckets) -%}
    width_bucket({{ expr }}, {{ min_value }}, {{ max_value }}, {{ num_buckets }})
{%- endmacro %}
{% macro haversine_distance(lat1, lon1, lat2, lon2, unit='mi') -%}
    dbt_distance({{ lat1 }}, {{ lon1 }}, {{ lat2 }}, {{ lon2 }}, '{{ unit }}')
{%- endmacro %}
{% macro get_url_host(field) %}dbt_url_host({{ field }}){% endmacro %}
{% macro get_url_path(field) %}dbt_url_path({{ field }}){% endmacro %}
{% macro get_url_parameter(field, url_parameter) %}dbt_url_parameter({{ field }}, '{{ url_parameter }}'){% endmacro %}

{# The last range keeps the marks of unknown values. #}
{% macro slugify(string) -%}
    {%- set kept = modules.re.sub('[^a-z0-9_ \U000f0000-\U000fffff-]', '', (string ~ '') | lower) -%}
    {{ '_' if kept[:1].isdigit() }}{{ modules.re.sub('[ -]+', '_', kept) }}
{%- endmacro %}

{% macro get_column_values(table, column) %}{{ return([run_query([table, column, varargs, kwargs])]) }}{% endmacro %}
{% macro get_single_value(query, default=none) %}{{ return(run_query(query)) }}{% endmacro %}
{% macro get_query_results_as_dict(query) %}{{ return(run_query(query)) }}{% endmacro %}
{% macro get_filtered_columns_in_relation(from, except=[]) -%}
    {{ return(adapter.get_columns_in_relation(from) | map(attribute='name') | list) }}
{%- endmacro %}
{% macro get_relations_by_pattern() -%}
    {{ return([api.Relation.create(identifier=run_query([varargs, kwargs]))]) }}
{%- endmacro %}
{% macro get_relations_by_prefix() %}{{ return(dbt_utils.get_relations_by_pattern(*varargs, **kwargs)) }}{% endmacro %}

{% macro get_table_types_sql() %}table_type{% endmacro %}
{% macro _is_relation(obj, macro) %}{% endmacro %}
{% macro _is_ephemeral(obj, macro) %}{% endmacro %}
{% macro log_info(message) %}{% endmacro %}
