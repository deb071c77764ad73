"""Answers the questions of TestTheManualsReaders with the manual's functions."""
import sys

import happybase

import salted


def show(key, columns):
    print(key.hex(), int.from_bytes(columns[b"d:n"], "big", signed=True) if columns else "none")


table = happybase.Connection("127.0.0.1", int(sys.argv[2])).table(sys.argv[1])
for line in sys.stdin:
    question, buckets, key, stop = line.strip().split(",")
    buckets, key, stop = int(buckets), bytes.fromhex(key), bytes.fromhex(stop)
    if question == "row":
        print(salted.row(key, buckets).hex())
    elif question == "get":
        show(key, salted.get(table, buckets, key))
    else:
        for found in salted.scan(table, buckets, key, stop):
            show(*found)
