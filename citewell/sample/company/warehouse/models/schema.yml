version: 2

models:
  - name: stg_orders
    description: Shop orders, deduplicated, in pounds, without staff test orders.
    columns:
      - name: status
        tests:
          - not_null
          - accepted_values:
              values: [paid, shipped, delivered, partially_refunded, refunded]
  - name: stg_refunds
    description: Refunds that have settled.
  - name: stg_subscriptions
    description: Paying subscriptions, no gifts.
  - name: fct_orders
    config:
      meta: {owner: Dev Halloran}
    description: One row per order that counts as a sale. Start here for most things.
    columns:
      - name: order_id
        tests: [unique, not_null]
      - name: net_amount
        description: Goods less discounts, GBP, no VAT or delivery.
  - name: fct_daily_revenue
    config:
      meta: {owner: Maren Odeyemi}
    description: The headline numbers, one row per morning.
    columns:
      - name: report_date
        description: The day after the orders were placed.
        tests: [unique]
  - name: fct_refunds
    config:
      meta: {owner: Bea Sorrel}
    description: One row per refund, full or partial, with the reason Support picked.
  - name: customer_ltv
    config:
      meta: {owner: Caspar Lindo}
    description: Spend to date per customer. Not a prediction, despite the name.
  - name: subscriber_churn_monthly
    config:
      meta: {owner: Ottilie Nair}
    description: Opening base and losses by calendar month. The current month is incomplete.

exposures:
  - name: morning_trading
    label: Morning Trading
    type: dashboard
    owner: {name: Ottilie Nair, email: ottilie@larkspout.example}
    depends_on:
      - ref('fct_daily_revenue')
  - name: month_end_close
    label: Month-End Close
    type: dashboard
    owner: {name: Maren Odeyemi, email: maren@larkspout.example}
    depends_on:
      - ref('fct_orders')
      - ref('fct_refunds')
  - name: customer_value
    label: Customer Value
    type: dashboard
    owner: {name: Caspar Lindo, email: caspar@larkspout.example}
    depends_on:
      - ref('customer_ltv')
  - name: subscription_health
    label: Subscription Health
    type: dashboard
    owner: {name: Ottilie Nair, email: ottilie@larkspout.example}
    depends_on:
      - ref('subscriber_churn_monthly')
  - name: returns_desk
    label: Returns Desk
    type: dashboard
    owner: {name: Bea Sorrel, email: bea@larkspout.example}
    depends_on:
      - ref('fct_refunds')
  - name: ledger_file
    label: Ledger file
    type: application
    owner: {name: Dev Halloran, email: dev@larkspout.example}
    depends_on:
      - ref('fct_daily_revenue')
