# Writes the arrow-*.arrow files beside it, with the types and framings that are rare or old.
import pyarrow as pa

ints, words = pa.array([7, None, 9]), pa.array(["a", "b", None])
codes, offsets = pa.array([0, 1, 1], pa.int8()), pa.array([0, 0, 2], pa.int32())
dense = pa.UnionArray.from_dense(codes, offsets, [ints, words])
sparse = pa.UnionArray.from_sparse(pa.array([9, 5, 3], pa.int8()),
    [pa.array([b"\0\xff", None, None]), pa.array([None, 0, None], pa.date32()), pa.array([None, None, [1.5]])], ["b", "d", "l"], [9, 5, 3])
pick = lambda values: pa.DictionaryArray.from_arrays(pa.array([1, 0, None], pa.int8()), values)
lists = lambda values: pa.ListArray.from_arrays([0, 2, 2, 3], values)
old = pa.table({
    "dense": dense, "sparse": sparse, "unions": lists(sparse), "tags": lists(pick(words)),
    "member": pa.StructArray.from_arrays([pick(words), dense], ["w", "u"]),
    "lists": pick(lists(ints)), "twice": pick(lists(pick(words))),
})
new = pa.table({
    "runs": pa.RunEndEncodedArray.from_arrays([2, 3], pa.array([[1], None])),
    "view": pa.array(["more than twelve bytes", "", None], pa.string_view()),
    "views": pa.array([[1], [], None], pa.list_view(pa.int8())),
    "large": pa.array([[1], [], None], pa.large_list_view(pa.int8())),
    "pair": pa.array([[1, 2], [3, None], None], pa.list_(pa.int8(), 2)),
    "small": pa.array([1, -2, None], pa.decimal32(5, 1)),
    "wide": pa.array([1, -2, None], pa.decimal256(50, 1)),
    "span": pa.array([(1, 2, 3), None, None], pa.month_day_nano_interval()),
    "id": pa.array([bytes(range(16)), None, None], pa.uuid()),
    "json": pa.array(['{"a":1}', None, None], pa.json_()),
    "tensor": pa.ExtensionArray.from_storage(pa.fixed_shape_tensor(pa.int8(), [2]), pa.array([[1, 2], [3, 4], None], pa.list_(pa.int8(), 2))),
    "nothing": pa.nulls(3), "nothings": lists(pa.nulls(3)),
})
before_0_15 = pa.ipc.IpcWriteOptions(use_legacy_format=True, metadata_version=pa.ipc.MetadataVersion.V4)
for name, table, start, options in [
    ("file", old, pa.ipc.new_file, None), ("stream", old, pa.ipc.new_stream, None), ("new-types", new, pa.ipc.new_file, pa.ipc.IpcWriteOptions(compression="lz4")),
    ("old-file", old, pa.ipc.new_file, before_0_15), ("old-stream", old, pa.ipc.new_stream, before_0_15),
]:
    with start(f"arrow-{name}.arrow", table.schema, options=options) as writer:
        writer.write(table)

# Dictionaries that grow or are replaced between batches, at the top and inside a list.
def batch(known):
    values = pa.DictionaryArray.from_arrays(pa.array([len(known) - 1, 0], pa.int8()), pa.array(list(known)))
    return pa.record_batch({"v": values, "l": pa.ListArray.from_arrays([0, 2, 2], values)})

deltas = pa.ipc.IpcWriteOptions(emit_dictionary_deltas=True)
for name, start, steps in [("deltas-file", pa.ipc.new_file, ["a", "ab", "abc"]), ("deltas-stream", pa.ipc.new_stream, ["a", "ab", "abc", "xy", "xyz"])]:
    with start(f"arrow-{name}.arrow", batch("a").schema, options=deltas) as writer:
        for known in steps:
            writer.write(batch(known))

for name, column in [("picked-unions", pick(dense)), ("twins", pa.StructArray.from_arrays([ints, words], ["a", "a"]))]:
    table = pa.table({"v": column})
    with pa.ipc.new_stream(f"arrow-{name}.arrow", table.schema) as writer:
        writer.write(table)

views = new.select(["view"])
with pa.ipc.new_file("arrow-views.arrow", views.schema) as writer:
    writer.write(views)
