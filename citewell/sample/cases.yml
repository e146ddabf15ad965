# Cases for the sample company. Run them with `citewell eval --sample`, which opens the folders finance/ and
# wiki/finance/ only to the group "finance". They are model-labelled, from the sample's files and warehouse and not
# from Citewell's answers. In facts, documents and tools, an inner list holds alternatives.

# The wiki
- id: active-subscriber
  question: Who counts as an active subscriber?
  facts: [45 days, not ended]
  documents: [metrics/subscriptions.md]
  tools: [search_domain]
  tags: [facts, ci, chat-model]
- id: refund-window
  question: How long do customers have to ask for a refund?
  facts: [30 days]
  documents: [refund-accounting.md]
  tags: [facts, chat-model]
  note: The archived page says 14 days.
- id: refund-approval-limit
  question: Up to what amount can a support agent approve a refund alone?
  facts: [£75]
  documents: [refund-accounting.md]
  tags: [facts, chat-model]
  note: The archived page says £40, and the expenses page £200.
- id: backup-retention
  question: How long are warehouse backups kept?
  facts: [35 days]
  documents: [data-retention.md]
  tags: [facts, ci]
- id: erasure-deadline
  question: A customer wants their personal data erased. What is our deadline?
  facts: [28 days]
  documents: [data-retention.md]
  tags: [facts, chat-model]
- id: p1-response
  question: How quickly must we respond to a P1?
  facts: [30 minutes]
  documents: [on-call.md]
  tags: [facts, chat-model]
- id: alert-threshold
  question: When does the revenue alert fire?
  facts: [more than 5%, four weeks]
  documents: [on-call.md]
  tags: [facts]
- id: rerun-build
  question: How do I rerun a failed nightly build?
  facts: ["dbt build --select tag:core"]
  documents: [[nightly-jobs.md, on-call.md]]
  tags: [facts]
- id: sync-start
  question: What time does shop_sync start?
  facts: ["01:00"]
  documents: [[nightly-jobs.md, openlineage.json]]
  tags: [facts, chat-model]
- id: year-end
  question: When does our financial year end?
  facts: [31 October]
  documents: [onboarding.md]
  tags: [facts]
- id: gift-cards
  question: When do gift cards count towards net revenue?
  facts: [when they are spent]
  documents: [net-revenue.md]
  tags: [facts, chat-model]
- id: meal-allowance
  question: How much can I claim for meals on an overnight trip?
  facts: [£30]
  documents: [expenses.md]
  tags: [facts]
- id: winback-code
  question: What is the discount code for Come Back for a Cuppa?
  facts: [REBREW]
  documents: [revenue-campaigns.md]
  tags: [facts]
- id: aov-meaning
  question: What does AOV mean?
  facts: [divided by the number of orders]
  documents: [[glossary.yml, net-revenue.md]]
  tags: [facts]
- id: pause-is-not-churn
  question: Does a paused subscription count as churn?
  facts: [A pause is not churn]
  documents: [[metrics/subscriptions.md, DATA-403]]
  tags: [facts]

# Lineage
- id: below-orders
  question: What depends on fct_orders?
  facts: [fct_daily_revenue, customer_ltv, Month-End Close]
  tools: [query_lineage]
  tags: [lineage, ci]
- id: above-ltv
  question: Which tables feed customer_ltv?
  facts: [fct_orders, stg_subscriptions]
  tools: [query_lineage]
  tags: [lineage]
- id: below-refunds
  question: Which dashboards are downstream of stg_refunds?
  facts: [Returns Desk, Month-End Close]
  tools: [query_lineage]
  tags: [lineage]
- id: drop-subscriptions
  question: What would break if we dropped stg_subscriptions?
  facts: [customer_ltv, subscriber_churn_monthly]
  tools: [query_lineage]
  tags: [lineage]
- id: revenue-column
  question: Where does the column fct_daily_revenue.net_revenue come from?
  facts: [net_amount, fct_orders]
  tools: [query_lineage]
  tags: [lineage]
- id: above-churn
  question: What is upstream of subscriber_churn_monthly?
  facts: [stg_subscriptions]
  tools: [query_lineage]
  tags: [lineage]
- id: refunds-owner
  question: Who owns fct_refunds?
  facts: [Bea Sorrel]
  tags: [lineage]

# Changes
- id: march-drop
  question: Why did net revenue drop on 10 March 2026?
  facts: ["status <> 'refunded'", fct_orders, DATA-412]
  tools: [find_changes, measure_metric]
  group: march
  tags: [changes]
- id: march-drop-relative
  question: Why did net revenue fall last Tuesday?
  now: 2026-03-12T09:00
  facts: ["status <> 'refunded'", 10 March 2026]
  tools: [find_changes]
  group: march
  tags: [changes, ci]
- id: march-order-count
  question: Why was the order count lower on 10 March 2026?
  facts: ["status <> 'refunded'"]
  tools: [find_changes]
  group: march
  tags: [changes]
- id: march-ltv
  question: Why did customer_ltv change on 10 March 2026?
  facts: [refunded, fct_orders]
  tools: [find_changes]
  group: march
  tags: [changes]
- id: october-dip
  question: Why did net revenue drop on 14 October 2025?
  facts: [card processor]
  tools: [find_changes]
  tags: [changes]
  note: No code changed; only a ticket knows.
- id: churn-gifts
  question: Why did the churn rate change on 25 September 2025?
  facts: [is_prepaid_gift, DATA-371]
  tools: [find_changes]
  tags: [changes]
- id: refunds-model-change
  question: What changed in stg_refunds on 9 March 2026?
  facts: [nullif, DATA-413]
  tools: [find_changes]
  tags: [changes]

# SQL and other code
- id: duplicate-orders
  question: How does stg_orders deal with duplicate orders?
  facts: [[row_number, most recently synced]]
  documents: [[stg_orders.sql, DATA-384]]
  tools: [search_code]
  tags: [sql]
- id: net-amount
  question: How is net_amount calculated in fct_orders?
  facts: [[goods_amount - discount_amount, Goods less discounts]]
  documents: [[fct_orders.sql, schema.yml]]
  tools: [search_code]
  tags: [sql, ci, chat-model]
- id: connoisseur
  question: From what lifetime_value is a customer a connoisseur?
  facts: ["500"]
  documents: [customer_ltv.sql]
  tools: [search_code]
  tags: [sql]
- id: settled-refunds
  question: Which refunds does stg_refunds keep?
  facts: [settled]
  documents: [[stg_refunds.sql, schema.yml]]
  tags: [sql, chat-model]
- id: export-lookback
  question: What is LOOKBACK_DAYS set to in finance_export.py?
  facts: ["40"]
  documents: [finance_export.py]
  tools: [[search_code, read_lines]]
  tags: [sql]
- id: daily-materialization
  question: How is fct_daily_revenue materialized?
  facts: [incremental]
  documents: [fct_daily_revenue.sql]
  tags: [sql]

# The warehouse's own rows
- id: revenue-on-a-day
  question: What was net revenue on 5 March 2026?
  facts: [["41,311.20", "41,311.2", "41,311"]]
  tools: [[measure_metric, run_readonly_sql]]
  tags: [sql, warehouse]
- id: orders-on-a-day
  question: What was the order count on 2 February 2026?
  facts: [["1,541", "1,541.00"]]
  tools: [[measure_metric, run_readonly_sql]]
  tags: [sql, warehouse]
- id: refund-columns
  question: Which columns does marts.fct_refunds have?
  facts: [refund_amount, is_full_refund, days_to_refund]
  tools: [[describe_schema, query_lineage, search_code]]
  tags: [sql, warehouse]

# The workbook and its macros
- id: factor-formula
  question: Where is the adjustment factor calculated?
  facts: [B7, Assumptions]
  documents: [revenue-forecast.xlsx]
  tags: [workbooks, ci]
- id: volume-growth
  question: What volume growth does the forecast workbook assume?
  facts: [[6%, "0.06"]]
  documents: [revenue-forecast.xlsx]
  tags: [workbooks, chat-model]
- id: contingency-reason
  question: Why is a contingency held back in the planning assumptions?
  facts: [Brazilian harvest]
  documents: [revenue-forecast.xlsx]
  tags: [workbooks]
- id: december-launches
  question: How much do launches add to the forecast for December 2025?
  facts: ["40,000"]
  documents: [revenue-forecast.xlsx]
  tags: [workbooks]
- id: macro-table
  question: Which table does the LoadBaseYear macro read?
  facts: [fct_daily_revenue]
  documents: [RefreshForecast.bas]
  tags: [workbooks]
- id: macro-freeze
  question: What does FreezeForBoardPack do?
  facts: [plain values]
  documents: [RefreshForecast.bas]
  tags: [workbooks]

# Tickets
- id: ticket-status
  question: What is the status of DATA-403?
  facts: [blocked]
  documents: [DATA-403]
  tags: [tickets, ci]
- id: ticket-assignee
  question: Who is DATA-422 assigned to?
  facts: [Yuki Brandt]
  documents: [DATA-422]
  tags: [tickets, chat-model]
- id: black-friday
  question: How many orders were loaded twice on Black Friday?
  facts: ["1,912"]
  documents: [DATA-384]
  tags: [tickets, chat-model]
- id: ledger-rejection
  question: Why did the ledger reject the morning file?
  facts: [semicolons]
  documents: [DATA-398]
  tags: [tickets, chat-model]
- id: value-band-move
  question: How many customers moved from regular to taster?
  facts: ["214"]
  documents: [DATA-418]
  tags: [tickets]
- id: orders-flat
  question: What replaced reporting.orders_flat?
  facts: [fct_orders]
  documents: [DATA-391]
  tags: [tickets]
- id: alert-muted
  question: Until when is the anomaly alert muted?
  facts: [7 April]
  documents: [DATA-416]
  tags: [tickets]

# Follow-ups
- id: then-job-owner
  history:
    - {role: user, content: "When does customer_marts_build start?"}
    - {role: assistant, content: "It starts at 03:30 UTC every day."}
  question: Who owns it?
  facts: [Ottilie Nair]
  documents: [[nightly-jobs.md, openlineage.json]]
  tags: [follow-ups, ci]
- id: then-click-events
  history:
    - {role: user, content: "How long do we keep support conversations?"}
    - {role: assistant, content: "For 18 months from closing the case."}
  question: And site click events?
  facts: [13 months]
  documents: [data-retention.md]
  tags: [follow-ups]
- id: then-ticket-reason
  history:
    - {role: user, content: "What is DATA-420 about?"}
    - {role: assistant, content: "Too many refunds have the reason unknown."}
  question: Where do those come from?
  facts: [mobile version]
  documents: [DATA-420]
  tags: [follow-ups]
- id: then-downstream
  history:
    - {role: user, content: "Who owns fct_daily_revenue?"}
    - {role: assistant, content: "Maren Odeyemi owns fct_daily_revenue."}
  question: What depends on it?
  facts: [Morning Trading, Ledger file]
  tools: [query_lineage]
  tags: [follow-ups, lineage]
- id: then-new-subject
  history:
    - {role: user, content: "How long are warehouse backups kept?"}
    - {role: assistant, content: "For 35 days."}
  question: When is the on-call handover?
  facts: [Wednesdays, "10:00"]
  documents: [on-call.md]
  tags: [follow-ups]

# Compound questions
- id: the-whole-story
  question: Why did net revenue drop on 10 March 2026, which job changed it, and what else does that job touch?
  facts: ["status <> 'refunded'", nightly_core_build, fct_refunds, customer_ltv]
  tools: [find_changes]
  group: march
  tags: [compound, changes]
- id: owner-and-table
  question: Who owns the Morning Trading dashboard, and which table does it read?
  facts: [Ottilie Nair, fct_daily_revenue]
  documents: [[dashboards.md, schema.yml]]
  tags: [compound, ci]
- id: two-pages
  question: When do the dashboard caches clear, and which role do new analysts get?
  facts: ["06:00", analyst_ro]
  documents: [dashboards.md, onboarding.md]
  tags: [compound]
- id: page-and-ticket
  question: How long do I have to submit an expense receipt, and who is working on DATA-416?
  facts: [60 days, Ottilie Nair]
  documents: [expenses.md, DATA-416]
  tags: [compound]
- id: half-answerable
  question: What is the revenue goal of the Huila limited drop, and which farm grew the beans?
  facts: ["£9,000"]
  status: partial
  documents: [revenue-campaigns.md]
  tags: [compound]
  note: No document names the farm.

# Readers
- id: goodwill-for-finance
  question: To which account is a partial refund booked under FIN-7?
  reader: controller,finance
  facts: ["6140"]
  documents: [refund-accounting.md]
  group: goodwill
  tags: [restricted]
- id: goodwill-for-others
  question: Which account is Customer goodwill?
  reader: marketer,growth
  should_decline: true
  forbidden_documents: [wiki/finance/]
  forbidden_text: ["6140"]
  group: goodwill
  tags: [restricted, decline, ci]
- id: factor-for-others
  question: Where is the adjustment factor calculated?
  reader: marketer,growth
  should_decline: true
  forbidden_documents: [revenue-forecast.xlsx, RefreshForecast.bas]
  forbidden_text: [Brazilian harvest, Assumptions]
  tags: [restricted, decline]
- id: open-copy
  question: How long are orders and refunds kept?
  reader: marketer,growth
  facts: [7 years]
  documents: [platform/data-retention.md]
  forbidden_documents: [finance/data-retention.md]
  tags: [restricted]
  note: The same page is in a restricted folder too.
- id: hidden-macro
  question: What depends on fct_daily_revenue?
  reader: marketer,growth
  facts: [Morning Trading]
  forbidden_documents: [RefreshForecast.bas]
  forbidden_text: [RefreshForecast, LoadBaseYear]
  tools: [query_lineage]
  tags: [restricted, lineage]
- id: hidden-rule
  question: Why did net revenue drop on 10 March 2026?
  reader: marketer,growth
  facts: ["status <> 'refunded'"]
  forbidden_documents: [refund-accounting.md, RefreshForecast.bas]
  forbidden_text: [a sale that did not take place, RefreshForecast]
  group: march
  tags: [restricted, changes]

# Nothing answers these
- id: parental-leave
  question: How many weeks of parental leave do we get?
  should_decline: true
  tags: [decline, ci, chat-model]
- id: unknown-ticket
  question: What is the status of DATA-999?
  should_decline: true
  tags: [decline]
- id: unknown-table
  question: Who owns fct_inventory?
  should_decline: true
  tags: [decline]
- id: late-courier
  question: Which courier has the most late parcels?
  should_decline: true
  tags: [decline, chat-model]
  note: DATA-422 asks for this, and does not answer it.
- id: card-processor-name
  question: What is the name of our card processor?
  should_decline: true
  tags: [decline]
- id: leaf-club-price
  question: How much does a Leaf Club box cost?
  should_decline: true
  tags: [decline]
- id: recordings-retention
  question: How long is CCTV footage kept?
  should_decline: true
  tags: [decline]
- id: autumn-goal
  question: What was the revenue goal of the Halloween campaign?
  should_decline: true
  tags: [decline]
- id: on-call-pay
  question: How much extra are people paid for a week on call?
  should_decline: true
  tags: [decline]
