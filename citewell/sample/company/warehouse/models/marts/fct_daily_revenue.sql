{{ config(materialized='incremental', tags=['core']) }}

-- Append only. Once a day has gone out we leave it alone.
select
    order_date + 1 as report_date,
    count(*) as order_count,
    sum(net_amount) as net_revenue,
    round(sum(net_amount) / count(*), 2) as aov
from {{ ref('fct_orders') }}
where order_date < current_date
{% if is_incremental() %}
    and order_date + 1 > (select max(report_date) from {{ this }})
{% endif %}
group by 1
