// Library shows hbulk's Go packages at work. It loads its own records, adds an HFile that it writes itself, and
// reads a snapshot. It finds the cluster through HBASE_CONF_DIR.
//
//	go run ./examples/library demo:stock snapshot/testdata/hbase nightly
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/hfilewriter"
	"github.com/hbulk/hbulk/jobs"
	"github.com/hbulk/hbulk/partition"
	"github.com/hbulk/hbulk/snapshot"
)

const salt = "4"

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: library TABLE ROOT SNAPSHOT")
	}
	if err := run(os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func run(table, root, snapshotName string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	environment := jobs.NewEnvironment(os.Getenv) // jobs that share it log in and connect once
	defer environment.Close()
	rt := jobs.Runtime{Environment: environment, Create: true}

	if err := loadRecords(ctx, table, rt); err != nil {
		return fmt.Errorf("loading records: %w", err)
	}
	if err := loadOwnHFile(ctx, table, rt); err != nil {
		return fmt.Errorf("loading an HFile: %w", err)
	}
	return countCells(ctx, root, snapshotName)
}

type item struct {
	SKU   string `hbulk:"sku"`
	Count int64  `hbulk:"count"`
}

func loadRecords(ctx context.Context, table string, rt jobs.Runtime) error {
	records, err := jobs.RecordsOf(func(yield func(item, error) bool) {
		for i := range int64(1000) {
			if !yield(item{SKU: fmt.Sprintf("sku-%04d", i), Count: i}, nil) {
				return
			}
		}
	})
	if err != nil {
		return err
	}
	spec := jobs.BulkLoadSpec{Records: records, Mapping: jobs.Mapping{Key: "{sku}", Salt: salt}, Target: jobs.Target{Table: table}}
	report, err := jobs.BulkLoad(ctx, spec, rt)
	if err != nil {
		return err
	}
	fmt.Printf("records: %d rows; done before: %t\n", report.Rows.Written, report.AlreadyDone)
	return nil
}

func loadOwnHFile(ctx context.Context, table string, rt jobs.Runtime) (err error) {
	folder, err := os.MkdirTemp("", "hfiles-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	if err := writeHFile(filepath.Join(folder, "d")); err != nil {
		return err
	}
	report, err := jobs.Load(ctx, jobs.LoadSpec{URL: folder, Table: table}, rt)
	if err != nil {
		return err
	}
	fmt.Printf("HFile: %d loaded\n", report.Files)
	return nil
}

// writeHFile writes into the folder of a family.
func writeHFile(folder string) error {
	if err := os.Mkdir(folder, 0o777); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(folder, "notes"))
	if err != nil {
		return err
	}
	return errors.Join(writeNote(file), file.Close())
}

func writeNote(file *os.File) error {
	salter, err := partition.ParseSalt(salt)
	if err != nil {
		return err
	}
	writer, err := hfilewriter.New(file, hfilewriter.Options{})
	if err != nil {
		return err
	}
	err = writer.Add(&cell.Cell{
		Row: salter.Append(nil, []byte("sku-0007")), Family: []byte("d"), Qualifier: []byte("note"),
		Timestamp: time.Now().UnixMilli(), Type: cell.Put, Value: []byte("fragile"),
	})
	if err == nil {
		_, err = writer.Close()
	}
	return err
}

func countCells(ctx context.Context, root, name string) error {
	source, err := snapshot.Open(root, name)
	if err != nil {
		return err
	}
	scanner := source.Scan(ctx, snapshot.Query{Now: time.Now().UnixMilli()})
	defer scanner.Close()
	cells := 0
	for scanner.Next() {
		cells++
	}
	if err := scanner.Err(); err != nil {
		return err
	}
	fmt.Printf("snapshot: %d cells\n", cells)
	return nil
}
