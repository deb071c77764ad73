package destination

import (
	"context"

	"github.com/hbulk/hbulk/internal/hbase/target"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/partition"
)

func (t *Table) Check(ctx context.Context, p *job.Plan, built bool) error {
	if t.live == nil {
		return nil
	}
	if err := target.CheckFamilies(*t.live, p.Families()); err != nil && !t.SettingsHidden() {
		return err
	}
	if err := target.CheckNotPhoenix(*t.live); err != nil && !t.attempt.AllowPhoenix {
		return err
	}
	if err := target.CheckWritable(*t.live); err != nil && !t.spec.BuildOnly {
		return err
	}
	if err := t.checkCompacts(*t.live); err != nil {
		return err
	}
	if err := t.checkReplacing(ctx, p); err != nil {
		return err
	}
	if err := t.checkShape(p); err != nil {
		return err
	}
	t.warnOfUnmet()
	if err := t.checkRights(ctx, p); err != nil {
		return err
	}
	if t.SettingsHidden() {
		t.attempt.Warn("this user may not read the settings of table %s, so nothing checks that it records this job's salt, key and types, "+
			"keeps its versions, and is not Phoenix's", t.Name)
	}
	var salting target.Salting
	if p.Salting != nil {
		salting.Salt, _ = partition.ParseSalt(p.Salting.Salt) // it was written by Salt.String
		salting.On = p.Salting.On
	} else if _, recorded, _ := target.RecordedSalting(*t.live); !recorded || built {
		return nil
	}
	warning, err := target.CheckSalting(ctx, t.Client, *t.live, salting)
	t.attempt.Warn("%s", warning)
	return err
}

// CheckForFiles fails or warns if the table is no fit for HFiles.
func (t *Table) CheckForFiles(ctx context.Context, p *job.Plan) error {
	if t.live == nil {
		return nil
	}
	limit := t.site().Int("hbase.hstore.blockingStoreFiles", 16)
	for _, name := range p.Families() {
		family, _ := t.live.Family(name)
		if err := target.CheckNotEncrypted(family); err != nil {
			return err
		}
		limit = min(limit, family.Int("hbase.hstore.blockingStoreFiles", limit))
		if family.Int("REPLICATION_SCOPE", 0) > 0 && t.site()["hbase.replication.bulkload.enabled"] != "true" {
			t.attempt.Warn("family %s is replicated, and its peers get loaded files only if the servers have "+
				"hbase.replication.bulkload.enabled; --via put always reaches them", name)
		}
	}
	regions, err := t.Client.Regions(ctx, t.Name)
	counts := t.Client.StoreFiles(ctx, t.Name, regions)
	for _, region := range regions {
		if counts[region.Name] >= limit*3/4 {
			t.attempt.Warn("region %s has %d files in each store, and HBase holds back writes at %d: consider compacting it first",
				region.Name, counts[region.Name], limit)
			break
		}
	}
	return err
}

// WarnOf tells the user what of an output readers will not get.
func (t *Table) WarnOf(p *job.Plan, output *job.Output) {
	tally := output.Tally
	if tally.AlreadyThere > 0 {
		t.attempt.Warn("the table had %d of the points already, %d of them with another value or encoding; it keeps its own", tally.AlreadyThere, tally.Conflicts)
	}
	if tally.LaterCells > 0 {
		t.attempt.Warn("the table has %d values or delete markers that are later than the job's timestamp %d; they stay, so it differs from the input there",
			tally.LaterCells, p.Timestamp)
	}
	if expired := output.Input.Counts.Expired; expired > 0 {
		t.attempt.Warn("%d rows are already past the TTL of a family, so readers will not see their cells there", expired)
	}
	for _, family := range p.Table.Families {
		if _, written := p.Layout.Families[family.Name]; written && t.Client != nil && tally.MostVersions > family.Versions() {
			t.attempt.Warn("the input has up to %d versions of a cell, and family %s keeps %d (see --max-versions)",
				tally.MostVersions, family.Name, family.Versions())
		}
	}
}
