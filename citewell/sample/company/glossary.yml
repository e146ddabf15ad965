terms:
  - term: Net revenue
    synonyms: [net rev, net sales, takings]
    definition: What customers paid for goods, after discounts and without VAT or delivery, in GBP.
    columns: [fct_daily_revenue.net_revenue]
    owner: Maren Odeyemi
    metric: {measure: sum(net_revenue), table: fct_daily_revenue, time_column: report_date}

  - term: Order count
    synonyms: [number of orders]
    definition: Paid checkouts and renewals that count as sales.
    columns: [fct_daily_revenue.order_count]
    owner: Maren Odeyemi
    metric: {measure: sum(order_count), table: fct_daily_revenue, time_column: report_date}

  - term: Average order value
    acronym: AOV
    definition: Net revenue divided by the number of orders in the same period.
    columns: [fct_daily_revenue.aov]
    owner: Maren Odeyemi
    metric: {measure: sum(net_revenue) / sum(order_count), table: fct_daily_revenue, time_column: report_date}

  - term: Lifetime value
    acronym: LTV
    definition: All that a customer has spent so far. It is not a forecast.
    columns: [customer_ltv.lifetime_value]
    owner: Caspar Lindo

  - term: Churn rate
    definition: The share of the subscriptions open at the start of a month that ended during it.
    columns: [subscriber_churn_monthly.churn_rate]
    owner: Ottilie Nair
