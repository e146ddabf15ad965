{{ config(tags=['core']) }}

-- Joins to staging on purpose: we need every order here, whatever became of it.
select
    r.refund_id,
    r.order_id,
    o.customer_id,
    r.refund_date,
    r.refund_amount,
    r.reason,
    o.status = 'refunded' as is_full_refund,
    date_diff('day', o.order_date, r.refund_date) as days_to_refund
from {{ ref('stg_refunds') }} as r
inner join {{ ref('stg_orders') }} as o on r.order_id = o.order_id
