select
    id as refund_id,
    order_id,
    cast(created_at as date) as refund_date,
    amount_ex_vat_pence / 100.0 as refund_amount,
    coalesce(nullif(reason_code, ''), 'unknown') as reason
from {{ source('shop', 'refunds') }}
where state = 'settled'
