# A landing folder: each file is loaded once, however often this runs.
# Relative paths start at the working directory, so the crontab changes to it first.
inputs: [incoming]
new-files-only: true
min-age: 5m # a younger file may still be growing
table: shop:orders
create: true
key: '{id}'
salt: 16
compression: snappy
type:
  quantity: int32
  price: decimal
max-errors: 0.1%
rejects: rejected
snapshot-before: orders-{time} # what undo restores from
keep-snapshots: 7
metrics-file: orders.prom
