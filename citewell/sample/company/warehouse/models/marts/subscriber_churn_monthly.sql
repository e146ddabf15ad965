{{ config(tags=['customer']) }}

with months as (

    select cast(m as date) as month_start
    from generate_series(date '2024-01-01', current_date, interval 1 month) as t (m)

),

opening as (

    select
        months.month_start,
        s.end_reason,
        coalesce(s.ended_on < months.month_start + interval 1 month, false) as lost
    from months
    inner join {{ ref('stg_subscriptions') }} as s
        on s.started_on < months.month_start
        and (s.ended_on is null or s.ended_on >= months.month_start)

)

select
    month_start,
    count(*) as opening_subscriptions,
    count(*) filter (where lost) as churned,
    count(*) filter (where lost and end_reason = 'payment_failed') as churned_involuntary,
    round(count(*) filter (where lost) / count(*), 4) as churn_rate
from opening
group by 1
