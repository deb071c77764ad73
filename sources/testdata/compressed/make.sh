#!/bin/sh
# Makes the samples again. It needs Spark's jars folder as $1, Python's cramjam, and the four commands below.
set -e
text=$(mktemp)
(echo id,name; seq 300 | sed 's/$/,a pear and a plum/') >"$text"
java -cp "$1/*" Make.java "$text"
lzop <"$text" >command.lzo
lzop --crc32 -9 <"$text" >command-crc.lzo
lz4 -B4 <"$text" >command.lz4
xz -0 <"$text" >command.xz
pzstd -q <"$text" >parallel.zst
python -c 'import cramjam, sys; sys.stdout.buffer.write(cramjam.snappy.compress(sys.stdin.buffer.read()))' <"$text" >framed.sz
rm "$text"
