{{ config(tags=['core']) }}

with orders as (

    select * from {{ ref('stg_orders') }}
    where status <> 'refunded'  -- DATA-412

)

select
    order_id,
    customer_id,
    subscription_id,
    order_date,
    status,
    case when subscription_id is null then 'one_off' else 'renewal' end as order_type,
    goods_amount,
    discount_amount,
    delivery_amount,
    goods_amount - discount_amount as net_amount
from orders
