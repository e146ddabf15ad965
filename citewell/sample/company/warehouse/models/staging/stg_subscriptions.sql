select
    id as subscription_id,
    customer_id,
    plan_code,
    cast(created_at as date) as started_on,
    cast(ended_at as date) as ended_on,
    cast(last_charged_at as date) as last_charged_on,
    end_reason
from {{ source('shop', 'subscriptions') }}
where not is_prepaid_gift
