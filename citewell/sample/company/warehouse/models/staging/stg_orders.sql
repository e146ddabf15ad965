select
    id as order_id,
    customer_id,
    subscription_id,
    cast(paid_at as date) as order_date,
    lower(trim(status)) as status,  -- the old app still sends 'Shipped '
    goods_ex_vat_pence / 100.0 as goods_amount,
    coalesce(discount_ex_vat_pence, 0) / 100.0 as discount_amount,
    coalesce(delivery_pence, 0) / 100.0 as delivery_amount
from {{ source('shop', 'orders') }}
where not is_test
-- a retried sync can deliver the same order twice (DATA-384)
qualify row_number() over (partition by id order by _synced_at desc) = 1
