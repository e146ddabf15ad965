{# Fivetran's packages name their sources and columns only through these, so without them they would have no lineage.
   Each covers a single connection, which is the default. #}

{% macro union_connections(connection_dictionary, single_source_name, single_table_name) -%}
    {%- do (varargs, kwargs) -%}
    {%- do stood_in('The tables of the connections in ' ~ connection_dictionary ~ ' are not followed.' if var(connection_dictionary, []) else '') -%}
    select * from {{ source(single_source_name, single_table_name) }}
{%- endmacro %}

{% macro union_data(table_identifier, database_variable, schema_variable, default_database, default_schema, default_variable, union_schema_variable='union_schemas', union_database_variable='union_databases') -%}
    {%- set is_union = var(union_schema_variable, []) or var(union_database_variable, []) -%}
    {%- do stood_in('The copies of ' ~ table_identifier ~ ' in other schemas are not followed.' if is_union else '') -%}
    select * from {{ var(default_variable, none) or source(default_schema, table_identifier) }}
{%- endmacro %}

{% macro fill_staging_columns(source_columns, staging_columns) -%}
    {% for column in staging_columns -%}
        {{ adapter.quote(column.name) if column.quote else column.name }} as {{ column.alias or (adapter.quote(column.name) if column.quote else column.name) }}{{ ', ' if not loop.last }}
    {%- endfor %}
{%- endmacro %}

{% macro add_pass_through_columns(base_columns, pass_through_var) -%}
    {% for column in pass_through_var or [] %}{% do base_columns.append(column if column is mapping else {'name': column}) %}{% endfor %}
{%- endmacro %}

{% macro fill_pass_through_columns(pass_through_variable) -%}
    {% for column in var(pass_through_variable, none) or [] -%}
        {%- set name = (column.alias or column.name) if column is mapping else column -%}
        , {{ column.transform_sql or name }} as {{ name }}
    {%- endfor %}
{%- endmacro %}

{% macro source_relation() %}{% do (varargs, kwargs) %}, '' as source_relation{% endmacro %}
{% macro apply_source_relation() %}{% do (varargs, kwargs) %}, '' as source_relation{% endmacro %}
{% macro partition_by_source_relation(package_name=none, has_other_partitions='yes', alias=none) %}{% endmacro %}

{% macro enabled_vars(vars) -%}
    {% for name in vars if not var(name, true) %}{{ return(false) }}{% endfor %}{{ return(true) }}
{%- endmacro %}
{% macro string_agg(field_to_agg, delimiter) %}{{ dbt.listagg(field_to_agg, delimiter) }}{% endmacro %}
