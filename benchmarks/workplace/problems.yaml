# Problems that keep coming back. Documents use `called`; questions use `asked`. No other file mentions them.
# Each fix answers the cause in the same position.
- table: fct_orders
  called: [duplicate rows in fct_orders, the order duplicates, dupes in the orders fact]
  asked: [orders being counted twice, the duplicated orders]
  size: "{n} order ids appear more than once"
  causes:
    - the checkout service resends its webhook whenever we take over five seconds to answer
    - the join to shipments fans out when a basket leaves in two parcels
    - a backfill and the hourly run both appended the same partition
  fixes:
    - keep only the newest record for each order id with a qualify clause
    - roll shipments up to one line before joining
    - switch the incremental strategy from append to merge
- table: stg_payments
  called: [the late payments load, stg_payments landing late, the payments feed missing its SLA]
  asked: [payment data arriving behind schedule, the delay in loading payments]
  size: "{n} transactions were still outstanding at nine"
  causes:
    - the processor throttles us once we pass a hundred calls a minute
    - the extract queues behind the nightly vacuum on the replica
    - the bank now drops its settlement file after our sensor has given up
  fixes:
    - page through the API with a cursor and back off when refused
    - give the extract a replica of its own
    - trigger on file arrival instead of a fixed schedule
- table: mart_churn
  called: [the jump in mart_churn, the churn spike, inflated churn numbers]
  asked: [the sudden rise in customer churn, churn looking too high]
  size: "{n} accounts are wrongly flagged as lost"
  causes:
    - a plan upgrade is recorded as a cancellation followed by a signup
    - paused subscriptions fall through to the default branch of the case statement
    - merged accounts leave their old id behind with no activity
  fixes:
    - allow a grace period before an account counts as gone
    - give paused accounts a status of their own
    - map retired ids to the surviving account first
- table: fct_revenue
  called: [wrong FX rates in fct_revenue, the FX conversion bug, bad exchange rates on non-USD invoices]
  asked: [foreign currency revenue being converted incorrectly, the exchange rate errors]
  size: "{n} invoices carry the wrong dollar amount"
  causes:
    - the rates provider publishes nothing at weekends and we default to one
    - yen has no minor unit but we divide everything by a hundred
    - we look up the rate for the day of loading, not the day of billing
  fixes:
    - carry the last known rate forward
    - read the number of decimals from a currency seed
    - store the rate on the invoice when it is issued
- table: fct_sessions
  called: [the drop in fct_sessions, missing web sessions, the session undercount]
  asked: [the dip in website visits, web sessions going missing]
  size: "{n} sessions never reached the warehouse"
  causes:
    - the new consent banner blocks the tracker until someone clicks it
    - the bot filter matches the user agent of the latest Safari
    - the collector rejects payloads above its size limit without logging them
  fixes:
    - send a cookieless ping before consent
    - replace our regex with a maintained crawler list
    - split large batches in the client
- table: dim_customers
  called: [null regions in dim_customers, customers with no region, the empty region column]
  asked: [customer records lacking a region, the blank sales territories on customers]
  size: "{n} customers end up under Unknown"
  causes:
    - the signup form made the country field optional
    - the CRM sends three-letter country codes and our lookup has two
    - resellers create accounts through an API that skips the address
  fixes:
    - fall back on the billing address
    - normalise the codes in staging
    - inherit the value from the parent account
- table: exec_summary
  called: [exec dashboard timeouts, the slow exec_summary dashboard, the exec board taking minutes to open]
  asked: [the leadership dashboard loading slowly, the sluggish executive dashboard]
  size: "{n} tile queries were cancelled"
  causes:
    - every tile scans the full history because the date filter is applied last
    - a row-level policy defeats the result cache
    - it shares compute with the data science notebooks
  fixes:
    - serve the tiles from a daily rollup
    - warm the cache before the office opens
    - move it to dedicated compute
- table: snap_inventory
  called: [negative stock in snap_inventory, inventory going below zero, negative on-hand quantities]
  asked: [stock levels showing less than zero, the negative inventory counts]
  size: "{n} SKUs show a minus quantity"
  causes:
    - scanners upload picks before the matching receipts
    - transfers between depots are subtracted at both ends
    - bundles are deducted once as a kit and again as parts
  fixes:
    - order movements by scan time rather than upload time
    - model goods in transit as a location
    - explode kits into parts before summing
- table: mart_attribution
  called: [unattributed signups in mart_attribution, the attribution gap, signups falling into Direct]
  asked: [new users not being credited to a campaign, the missing marketing attribution]
  size: "{n} signups have no source"
  causes:
    - the login redirect strips the UTM parameters
    - the agency renamed its campaigns halfway through the flight
    - people click on a phone and register on a laptop
  fixes:
    - save the landing URL in a first-party cookie
    - join on campaign id instead of name
    - stitch devices by hashed email
- table: fct_refunds
  called: [the fct_refunds mismatch with the ledger, refunds not tying out, the refund reconciliation gap]
  asked: [refund totals disagreeing with the accounts, the difference between our refunds and the ledger]
  size: "{n} refunds have no matching journal line"
  causes:
    - finance books chargebacks separately and we lump them in
    - store credit is treated as cash going out
    - the ledger closes at midnight in New York while we cut at UTC
  fixes:
    - add a type column and report disputes apart
    - leave out anything that was not paid back to a card
    - use the posting date from the ERP
- table: stg_support_tickets
  called: [PII in stg_support_tickets, unmasked emails in the helpdesk data, the helpdesk masking failure]
  asked: [personal details being exposed in support tickets, the privacy leak in helpdesk records]
  size: "{n} tickets show an address in clear"
  causes:
    - agents paste whole email threads into the notes field
    - a full refresh recreated the table without its masking policy
    - the vendor added a custom field that our sync copies as it is
  fixes:
    - redact free text on the way in
    - reapply the policy in a post-hook
    - sync only an approved list of columns
- table: fct_experiments
  called: [the sample ratio mismatch in fct_experiments, lopsided experiment arms, the uneven variant split]
  asked: [A/B test groups being unbalanced, the unequal group sizes in experiments]
  size: "control has {n} more users than treatment"
  causes:
    - the CDN caches the control page for logged-out visitors
    - treatment crashes on old Android before exposure is logged
    - staff accounts are pinned to control
  fixes:
    - assign variants at the edge
    - log exposure on the server
    - exclude internal users from the analysis
