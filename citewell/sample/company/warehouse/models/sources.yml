version: 2

sources:
  - name: shop
    description: Overnight copy of the shop database. Amounts in pence, timestamps in UTC.
    schema: raw
    loaded_at_field: _synced_at
    freshness:
      warn_after: {count: 26, period: hour}
      error_after: {count: 50, period: hour}
    tables:
      - name: orders
        description: One row per paid checkout or renewal. Status is overwritten in place.
      - name: refunds
        description: One row each time money goes back to a card. An order can have several.
      - name: subscriptions
        description: Current state only, the shop keeps no history of plan changes.
