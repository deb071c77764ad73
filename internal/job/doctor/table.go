package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hbulk/hbulk/hfilewriter"
	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hbase/cluster"
	"github.com/hbulk/hbulk/internal/hbase/codec"
	"github.com/hbulk/hbulk/internal/hbase/target"
	"github.com/hbulk/hbulk/internal/job/destination"
	"github.com/hbulk/hbulk/internal/job/message"
)

var noTableNamed = skipped("no table is named", "give --table")

func (e *exam) checkTable(ctx context.Context) Check {
	t := e.named
	if t.Name == "" {
		return noTableNamed
	}
	switch err := t.ConnectToExisting(ctx); {
	case errors.Is(err, cluster.ErrNoTable):
		return failed(fmt.Errorf("%w%s", err, message.DidYouMean(string(t.Name), e.tableNames(ctx))), "check the name, or load with --create")
	case errors.Is(err, cluster.ErrTableDisabled):
		return failed(err, fmt.Sprintf("run enable '%s' in the HBase shell", t.Name))
	case err != nil:
		return failed(err, "mend the servers above, and look for regions in transition on the master's page")
	}
	e.table = t
	regions, err := t.Client.Regions(ctx, t.Name)
	if i := slices.IndexFunc(regions, func(r cluster.Region) bool { return r.Server == "" || e.silent[r.Server] }); i >= 0 {
		err = fault.Unreachable.Errorf("region %s of table %s is on no server that answers", regions[i].Name, t.Name)
	}
	if err != nil {
		return failed(err, "mend the servers above, or wait until the master has moved their regions")
	}
	if t.SettingsHidden() {
		return passed("%s has %d regions, and this user may not read its settings", t.Name, len(regions))
	}
	salting, recorded, err := target.RecordedSalting(*t.Live())
	if err := cmp.Or(err, target.CheckWritable(*t.Live()), target.CheckNotPhoenix(*t.Live())); err != nil {
		return failed(err, "do as that says, or choose another table")
	}
	salt := "records no salt"
	if recorded {
		salt = "was created with " + salting.String()
	}
	return passed("%s has %d regions, and %s", t.Name, len(regions), salt)
}

func (e *exam) tableNames(ctx context.Context) (names []string) {
	tables, _ := e.client.Tables(ctx) // they only serve a suggestion
	for _, table := range tables {
		names = append(names, string(table))
	}
	return names
}

func (e *exam) withTable(ctx context.Context, check func(context.Context) Check) Check {
	switch {
	case e.named.Name == "":
		return noTableNamed
	case e.table == nil || ctx.Err() != nil:
		return after("table")
	}
	return check(ctx)
}

// right is one of HBase's, with what needs it.
type right struct {
	name, neededBy string
	required       bool // by the way that is being checked
	try            func() error
}

func (e *exam) checkRights(ctx context.Context) Check {
	t := e.table
	families := t.Live().FamilyNames()
	if t.SettingsHidden() {
		families = []string{"d"}
	}
	inEachFamily := func(try func(family string) error) func() error {
		return func() (err error) {
			for _, family := range families {
				// A server looks at the rights before it looks for the family.
				if failure := try(family); !t.SettingsHidden() || !cluster.IsNoFamily(failure) {
					err = cmp.Or(err, failure)
				}
			}
			return err
		}
	}
	rights := []right{
		{"READ", "every load", true, inEachFamily(func(family string) error { return t.Client.TryRead(ctx, t.Name, family) })},
		{"WRITE", "--via put", e.byPuts(), inEachFamily(func(family string) error {
			if target.CheckWritable(*t.Live()) != nil { // the table's own check has said so
				return nil
			}
			return t.Client.TryWrite(ctx, t.Name, family)
		})},
		{"CREATE", "a bulk load", !e.byPuts(), func() error { _, err := t.Client.Describe(ctx, t.Name); return err }},
		{"ADMIN", "a snapshot of the table", false, func() error { return t.Client.TryAdmin(ctx, t.Name) }},
	}
	var held, lacked []string
	var letters string
	for _, r := range rights {
		switch err := r.try(); {
		case err == nil:
			held = append(held, r.name)
		case !cluster.IsDenied(err):
			return failed(fmt.Errorf("trying the right %s: %w", r.name, err), "mend the servers above, and run this again")
		default:
			if lacked = append(lacked, fmt.Sprintf("; %s, which %s needs, is refused", r.name, r.neededBy)); r.required {
				letters += r.name[:1]
			}
		}
	}
	found := fmt.Sprintf("%s has %s%s", t.Client.User(), cmp.Or(strings.Join(held, ", "), "no right"), strings.Join(lacked, ""))
	if letters != "" {
		user := strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(t.Client.User())
		return failed(fault.Denied.Errorf("%s", found), fmt.Sprintf("have an administrator run grant '%s', '%s', '%s' in the HBase shell", user, initials(held)+letters, t.Name))
	}
	return passed("%s", found)
}

// initials keeps the rights that a user has in the advice, since a grant replaces the one before it.
func initials(names []string) (letters string) {
	for _, name := range names {
		letters += name[:1]
	}
	return letters
}

func (e *exam) checkCodec(ctx context.Context) Check {
	t := e.table
	switch {
	case e.byPuts():
		return notForPuts
	case t.SettingsHidden():
		return after("rights")
	}
	var found []string
	unknownZstd := false
	for _, family := range t.Live().Families {
		options, err := target.FileOptions(family, hfilewriter.Options{})
		if err != nil {
			return failed(err, "do as that says whenever a job writes to family "+family.Name)
		}
		name := strings.ToLower(cmp.Or(options.Compression, "none"))
		if name == string(codec.Zstd) {
			switch t.FindZstd(ctx, t.Name) {
			case codec.Zstd:
				name = "zstd-hbase"
			case codec.ZstdHadoop:
				name = "zstd-hadoop"
			default:
				unknownZstd = true
			}
		}
		found = append(found, fmt.Sprintf("family %s has compression %s and encoding %s", family.Name, name, strings.ToLower(cmp.Or(options.Encoding, "none"))))
	}
	if unknownZstd {
		return warning(strings.Join(append(found, destination.UnknownZstd), "; "), destination.AdviceOnZstd)
	}
	return passed("%s", strings.Join(found, "; "))
}
