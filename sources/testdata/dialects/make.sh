#!/bin/bash
# Has a real PostgreSQL and a real MariaDB write one table in each of their text forms. The files here are from 15.18 and 10.11.19.
# PSQL and MARIADB are client commands that reach the servers, and OUT is an empty folder that MariaDB's server can write to.
set -e
cd "$(dirname "$0")"
values=('plain' '' 'line one\nline two' 'a\tb' 'C:\\temp\\new' 'ends in \\' '\\N' '\\.' '\n\\.\n' 'a,b|c;d' '"quoted"' 'say "hi", twice'
  'cr\r' '\rlf\n' 'crlf\r\n' '\b\f\v\x1a\x01' 'é😀' 'NULL' '{"a": "x\\ny"}' ' ~|~ ' '\\\\\\\n')
hex() { printf '%b' "$1" | od -An -v -tx1 | tr -d ' \n'; }
postgres="create temp table t (id int, a text, b text); insert into t values (0, null, null)"
mysql="create database if not exists test; use test; create temporary table t (id int, a text, b text) charset utf8mb4; insert into t values (0, null, null)"
for i in "${!values[@]}"; do
  a=$(hex "${values[i]}") b=$(hex "${values[(i + 5) % ${#values[@]}]}")
  postgres+=", ($((i + 1)), convert_from('\\x$a', 'UTF8'), convert_from('\\x$b', 'UTF8'))"
  mysql+=", ($((i + 1)), x'$a', x'$b')"
done
mysql+=", (99, x'6e756c0030', 'x')"

copy() { $PSQL -q -c "$postgres" -c "copy $2 to stdout $3" >"$1"; }
copy postgres.hex "(select id, encode(convert_to(a, 'UTF8'), 'hex'), encode(convert_to(b, 'UTF8'), 'hex') from t)"
copy postgres-default t
copy postgres-pipe-header t "(delimiter '|', header)"
copy postgres-comma-null t "(delimiter ',', null 'none')"
copy postgres-csv t "(format csv, header)"

outfile() { $MARIADB -e "$mysql; select $2 into outfile '$OUT/$1' charset utf8mb4 $3 from t" && cp "$OUT/$1" .; }
outfile mysql.hex "id, lower(hex(a)), lower(hex(b))"
outfile mysql-default '*'
outfile mysql-crlf '*' "lines terminated by '\r\n'"
outfile mysql-comma '*' "fields terminated by ','"
outfile mysql-optionally-enclosed '*' "fields terminated by ',' optionally enclosed by '\"'"
outfile mysql-enclosed-crlf '*' "fields terminated by ';' enclosed by '\"' lines terminated by '\r\n'"
outfile mysql-long-separator '*' "fields terminated by '~|~' escaped by '^'"
$MARIADB --default-character-set=utf8mb4 --batch -e "$mysql; select id, ifnull(a, 'none') a, ifnull(b, 'none') b from t" >mysql-client
