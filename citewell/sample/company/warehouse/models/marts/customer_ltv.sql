{{ config(tags=['customer']) }}

with spend as (

    select
        customer_id,
        min(order_date) as first_order_date,
        count(*) as lifetime_orders,
        sum(net_amount) as lifetime_value
    from {{ ref('fct_orders') }}
    group by 1

),

active as (

    select distinct customer_id
    from {{ ref('stg_subscriptions') }}
    where ended_on is null and last_charged_on >= current_date - 45

)

select
    spend.*,
    active.customer_id is not null as is_active_subscriber,
    case
        when lifetime_value >= 500 then 'connoisseur'
        when lifetime_value >= 120 then 'regular'
        else 'taster'
    end as value_band
from spend
left join active on spend.customer_id = active.customer_id
