# A full refresh: afterwards the table shows the day's export, and nothing older.
# Run it with --var day=2026-01-05.
inputs: ['exports/${day}']
require: _SUCCESS # the exporter writes this file last
replace: true
min-rows: 90% # of the last refresh, so that a short export removes nothing
table: shop:customers
create: true
key: '{id}'
salt: 16
compression: snappy
snapshot-before: customers-{time}
keep-snapshots: 7
metrics-file: customers.prom
