package jobs

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"math/big"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hbulk/hbulk/sources"
)

func sequenceOf[Struct any](structs ...Struct) iter.Seq2[Struct, error] {
	return func(yield func(Struct, error) bool) {
		for _, one := range structs {
			if !yield(one, nil) {
				return
			}
		}
	}
}

func recordsOf[Struct any](t *testing.T, structs ...Struct) *Records {
	t.Helper()
	records, err := RecordsOf(sequenceOf(structs...))
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func buildOf(records *Records) BulkLoadSpec {
	return BulkLoadSpec{Records: records, Mapping: Mapping{Key: "{id}"}, Timestamp: new(int64(7)), Target: Target{BuildOnly: true}}
}

func TestEachGoTypeIsStoredAsJavaWould(t *testing.T) {
	type audit struct{ By string }
	type Extra struct{ More int8 }
	type all struct {
		ID int `hbulk:"id"`
		audit
		*Extra
		Bytes, None  []byte
		Bool         bool
		Short        uint8
		Int          int32
		Long         uint64
		Float        float32
		Double       *float64
		At, Exact    time.Time
		Address      netip.Addr
		Price        big.Int
		Empty        string
		Skipped      chan int `hbulk:"-"`
		unexportable func()
	}
	spec := buildOf(recordsOf(t, all{
		ID: -5, audit: audit{"é"}, Bytes: []byte{0, 0xFF}, Bool: true, Short: 255, Int: -2, Long: math.MaxInt64, Float: 1.5, Double: new(-2.0),
		At: time.UnixMilli(258), Exact: time.Unix(0, 1_000_001), Address: netip.MustParseAddr("10.0.0.1"), Price: *big.NewInt(300), unexportable: func() {},
	}))
	spec.Mapping.Types, spec.Mapping.KeepEmpty = []string{"exact=time-ns", "price=decimal"}, true
	report, err := BulkLoad(t.Context(), spec, Runtime{DryRun: true})
	if err != nil {
		t.Fatal(err)
	}
	got := strings.NewReplacer("-5\td:", "", "\t7\tPut\t", "=").Replace(strings.Join(report.Preview.Cells, " "))
	want := `Address=10.0.0.1 At=\x00\x00\x00\x00\x00\x00\x01\x02 Bool=\xFF By=\xC3\xA9 Bytes=\x00\xFF Double=\xC0\x00\x00\x00\x00\x00\x00\x00 Empty= ` +
		`Exact=\x00\x00\x00\x00\x00\x0FBA Float=?\xC0\x00\x00 Int=\xFF\xFF\xFF\xFE Long=\x7F\xFF\xFF\xFF\xFF\xFF\xFF\xFF Price=\x00\x00\x00\x00\x01, Short=\x00\xFF`
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestRecordsGiveTheCellsOfTheSameRowsInAFile(t *testing.T) {
	type order struct {
		ID, Note string
		N        int64
	}
	var orders []order
	var csv strings.Builder
	csv.WriteString("ID,Note,N\n")
	for i := range int64(40_000) {
		orders = append(orders, order{fmt.Sprint("k", i*7919%30_000), strings.Repeat("x", int(i%50)), i})
		fmt.Fprintf(&csv, "%s,%s,%d\n", orders[i].ID, orders[i].Note, i)
	}
	file := buildOf(nil)
	file.Inputs, file.Mapping.Types = []string{"-"}, []string{"n=int64"}
	want, err := BulkLoad(t.Context(), file, Runtime{Dir: t.TempDir(), Stdin: strings.NewReader(csv.String())})
	if err != nil {
		t.Fatal(err)
	}
	scratch, jobs := t.TempDir(), t.TempDir()
	for memory, tmp := range map[int64]string{1 << 20: scratch, 64 << 20: scratch + "/none"} { // with enough memory, no file is needed
		t.Setenv("TMPDIR", tmp)
		records, calls := recordsOf(t, orders...), 0
		each := records.Each
		records.Each = func(ctx context.Context, emit func(...[]byte) error) error { calls++; return each(ctx, emit) }
		spec := buildOf(records)
		spec.Target.Regions = 3
		got, err := BulkLoad(t.Context(), spec, Runtime{Dir: fmt.Sprint(jobs, "/", memory), Memory: memory, Workers: 3})
		if err != nil || got.Digest != want.Digest || got.Rows.Superseded != want.Rows.Superseded || got.Regions != 3 || calls != 1 {
			t.Errorf("with %d bytes and %d calls: %+v, %v; want %+v", memory, calls, got, err, want)
		}
	}
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("%s is left in TMPDIR", left[0].Name())
	}
}

func TestRecordsThatFailLoadNothing(t *testing.T) {
	errSource := errors.New("the database has hung up")
	fields := []sources.Field{{Name: "id"}, {Name: "n", Type: sources.Int32}}
	good := [][]byte{[]byte("a"), {0, 0, 0, 1}}
	ignoring := func(bad ...[]byte) *Records { // a program that does not look at emit's errors
		return &Records{fields, func(_ context.Context, emit func(...[]byte) error) error {
			_, _, _ = emit(good...), emit(bad...), emit(good...)
			return nil
		}}
	}
	type pair struct {
		ID string
		N  uint64
	}
	broken, _ := RecordsOf(func(yield func(pair, error) bool) { _ = yield(pair{"a", 1}, nil) && yield(pair{}, errSource) })
	for phrase, records := range map[string]*Records{
		"has hung up":                               broken,
		"row 2: it has 1 values":                    ignoring(good[0]),
		`row 2: field "n" has 1 bytes`:              ignoring(good[0], []byte{1}),
		`row 2: field "id" is empty`:                ignoring(nil, good[1]),
		"a record may have 64 MiB":                  ignoring(make([]byte, 64<<20), good[1]),
		`row 1: field "N": 9223372036854775808 is `: recordsOf(t, pair{"a", 1 << 63}),
	} {
		dir := t.TempDir()
		_, err := BulkLoad(t.Context(), buildOf(records), Runtime{Dir: dir})
		if left, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), phrase) || len(left) > 0 || errors.Is(err, errSource) != (records == broken) {
			t.Errorf("want %q, got %v and %d files", phrase, err, len(left))
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	stopping := &Records{fields, func(_ context.Context, emit func(...[]byte) error) error {
		defer cancel()
		return emit(good...) // as a loop that ends with its context would
	}}
	if _, err := BulkLoad(ctx, buildOf(stopping), Runtime{Dir: t.TempDir()}); !errors.Is(err, context.Canceled) {
		t.Errorf("records that were cut short by a cancel: %v", err)
	}
}

func TestBadRecordsAreSetAside(t *testing.T) {
	type pair struct{ ID, N string }
	spec := buildOf(recordsOf(t, pair{"a", "1"}, pair{"b", "x"}))
	spec.Mapping.Types, spec.MaxErrors = []string{"n=int32"}, "1"
	report, err := BulkLoad(t.Context(), spec, Runtime{Dir: t.TempDir()})
	if err != nil || report.Rows.Written != 1 {
		t.Fatalf("%+v, %v", report, err)
	}
	names, _ := os.ReadDir(report.Rejects)
	if saved, _ := os.ReadFile(report.Rejects + "/" + names[0].Name()); !strings.HasSuffix(string(saved), `{"ID":"b","N":"x"}`+"\n") {
		t.Errorf("the rejects are %q", saved)
	}
}

func TestSpecsThatRecordsDoNotFit(t *testing.T) {
	type pair struct{ ID, N string }
	for i, change := range []func(*BulkLoadSpec, *Runtime){
		func(s *BulkLoadSpec, _ *Runtime) { s.Inputs = []string{"a.csv"} },
		func(s *BulkLoadSpec, _ *Runtime) { s.Source.Separator = ";" },
		func(s *BulkLoadSpec, _ *Runtime) { s.NewFilesOnly = true },
		func(s *BulkLoadSpec, _ *Runtime) { s.Mapping.Key = "" },
		func(s *BulkLoadSpec, _ *Runtime) { s.Records.Each = nil },
		func(s *BulkLoadSpec, _ *Runtime) { s.Records.Fields[1].Name = "id" },
		func(s *BulkLoadSpec, _ *Runtime) { s.Records.Fields[1].Type = "uint8" },
		func(_ *BulkLoadSpec, rt *Runtime) { rt.Engine = "exec:true" },
		func(s *BulkLoadSpec, _ *Runtime) {
			s.Records, s.Inputs, s.Source.Format = nil, []string{"a"}, "records"
		},
	} {
		spec, rt := buildOf(recordsOf(t, pair{"a", "1"})), Runtime{Dir: t.TempDir()}
		change(&spec, &rt)
		if _, err := BulkLoad(t.Context(), spec, rt); !errors.Is(err, ErrSpec) {
			t.Errorf("change %d: %v", i, err)
		}
	}
	_, noStruct := RecordsOf(sequenceOf("text"))
	_, noForm := RecordsOf(sequenceOf(struct{ Tags []string }{}))
	if slices.ContainsFunc([]error{noStruct, noForm}, func(err error) bool { return !errors.Is(err, ErrSpec) }) {
		t.Error(noStruct, noForm)
	}
}

// BenchmarkRecords sets a program's records against the same rows in a file.
func BenchmarkRecords(b *testing.B) {
	const rows = 2_000_000
	type order struct {
		ID, Mode        string
		Part, Quantity  int64
		Price, Discount float64
	}
	orders := make([]order, rows)
	var csv strings.Builder
	csv.WriteString("ID,Mode,Part,Quantity,Price,Discount\n")
	for i := range int64(rows) {
		o := order{fmt.Sprintf("%016x", uint64(i)*0x9E3779B97F4A7C15), "TRUCK", i * 7919 % 2_000_000, i % 50, float64(i%100_000) / 4, float64(i%8) / 8}
		orders[i] = o
		fmt.Fprintf(&csv, "%s,%s,%d,%d,%g,%g\n", o.ID, o.Mode, o.Part, o.Quantity, o.Price, o.Discount)
	}
	file := buildOf(nil)
	file.Inputs, file.Mapping.Types = []string{b.TempDir() + "/orders.csv"}, []string{"part=int64", "quantity=int64", "price=float64", "discount=float64"}
	records, err := RecordsOf(sequenceOf(orders...))
	if err = errors.Join(err, os.WriteFile(file.Inputs[0], []byte(csv.String()), 0o666)); err != nil {
		b.Fatal(err)
	}
	for name, spec := range map[string]BulkLoadSpec{"records": buildOf(records), "file": file} {
		b.Run(name, func(b *testing.B) {
			spec.Target.Regions, spec.Target.Splits, spec.Target.Compression = 16, "hex", "snappy"
			for b.Loop() {
				if _, err := BulkLoad(b.Context(), spec, Runtime{Dir: b.TempDir()}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
