package main

import (
	"fmt"
	"os/exec"
	"slices"
)

// laterTimestamp follows cellTimestamp.
const laterTimestamp = "1750000000000"

// overOrders times a load of the orders, at a later timestamp, into a table that has them already.
func (b *bench) overOrders(name, table string, flags ...string) contender {
	return contender{name: name, commands: func() ([]*exec.Cmd, error) {
		first, err := b.loader(name, table, orders).commands()
		if err != nil {
			return nil, err
		}
		if output, err := first[0].CombinedOutput(); err != nil {
			return nil, fmt.Errorf("%w\n%s", err, output)
		}
		args := slices.Clone(first[0].Args[1:])
		args[slices.Index(args, "--timestamp")+1], args[slices.Index(args, "--dir")+1] = laterTimestamp, b.remote()
		return []*exec.Cmd{exec.Command("bin/bulkload", append(args, flags...)...)}, nil
	}}
}

func compareReplace(b *bench) error {
	m, err := b.race(b.overOrders("bulkload run --replace", "replaced", "--replace"), b.overOrders("bulkload run", "plain"))
	if err != nil {
		return err
	}
	b.atMost("time as a multiple of a plain load's", m[0].wall/m[1].wall, 2)
	report, err := reportOf(m[0])
	if err != nil {
		return err
	}
	if report.Replaced.Markers != int64(b.rowsOf(orders)) {
		return fmt.Errorf("only %d rows got a marker", report.Replaced.Markers)
	}
	return b.sameTables("replaced", "plain")
}
