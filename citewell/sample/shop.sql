-- The sample shop's raw tables. Plain arithmetic stands in for chance, so every run gives the same rows.
create schema raw;

create table raw.orders as
with slots as (
    select cast(day as date) as day, n, date_diff('day', date '2025-09-01', day) as d
    from generate_series(date '2025-10-01', date '2026-03-17', interval 1 day) as days (day), range(1560) as slots (n)
)
select
    d * 2000 + n as id,
    (n * 37 + d * 1543) % 48000 as customer_id,
    case when n % 3 > 0 then (n * 37 + d * 1543) % 48000 end as subscription_id,
    day + to_minutes(cast(n * 1380 / 1560 as integer)) as paid_at,
    case
        when (n * 7 + d) % 25 < 2 then 'refunded'
        when (n * 7 + d) % 100 = 11 then 'partially_refunded'
        else 'delivered'
    end as status,
    1350 + (n * 613 + d * 271) % 2900 as goods_ex_vat_pence,
    case when n % 5 = 0 then 500 end as discount_ex_vat_pence,
    case when n % 4 = 0 then 349 end as delivery_pence,
    n = 1000 as is_test,
    day + interval 25 hour as _synced_at
from slots
where n < 1516 + d * 19 % 43
    and not (day = date '2025-10-13' and n between 1200 and 1369);  -- the card processor was down (DATA-379)

create table raw.refunds as
select
    id,
    id as order_id,
    paid_at + interval 30 minute as created_at,
    case when status = 'refunded' then goods_ex_vat_pence else 400 end as amount_ex_vat_pence,
    case when id % 6 = 0 then '' when status = 'refunded' then 'skipped' else 'damaged' end as reason_code,
    'settled' as state
from raw.orders
where status like '%refunded';

create table raw.subscriptions as
select
    n as id,
    n as customer_id,
    case when n % 3 = 0 then 'leaf_club' else 'espresso' end as plan_code,
    timestamp '2024-01-01' + to_days(cast(n % 800 as integer)) as created_at,
    case when n % 5 < 2 then least(created_at + to_days(cast(30 + n * 7 % 300 as integer)), date '2026-03-15') end as ended_at,
    coalesce(ended_at, timestamp '2026-03-17' - to_days(cast(n % 28 as integer))) as last_charged_at,
    case when ended_at is null then null when n % 7 < 2 then 'payment_failed' else 'cancelled' end as end_reason,
    n % 50 = 0 as is_prepaid_gift
from range(48000) as subscribers (n);
