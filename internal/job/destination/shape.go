package destination

import (
	"fmt"
	"strings"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/internal/hbase/target"
	"github.com/hbulk/hbulk/internal/job"
	"github.com/hbulk/hbulk/internal/job/message"
)

// shapeOf returns the shape of an outline's cells: its own, or else the one that its source records.
func (t *Table) shapeOf(outline *job.Outline) target.Shape {
	if outline.Shape != nil {
		return *outline.Shape
	}
	shape, err := target.RecordedShape(outline.Table)
	if err != nil {
		t.attempt.Warn("%v", err)
	}
	return shape
}

// checkShape fails if the table records another key or other types than the plan has.
func (t *Table) checkShape(p *job.Plan) error {
	recorded, err := target.RecordedShape(*t.live)
	disagreements, doubts := recorded.Compare(p.Shape)
	if err != nil && len(p.Shape.Types) > 0 {
		disagreements = append(disagreements, err.Error())
	}
	if len(doubts) > 0 {
		t.attempt.Warn("if records name these columns of table %s, they get another type (see --type): %s", t.Name, strings.Join(firstFew(doubts), "; "))
	}
	switch {
	case len(disagreements) == 0:
	case t.attempt.AllowMismatch:
		t.attempt.Warn("table %s keeps its record, which get and scan go by, though %s", t.Name, strings.Join(firstFew(disagreements), "; "))
	default:
		return message.List(fault.Refused.Errorf("table %s was created with another key or other types, so its readers would misread this job's cells; "+
			"mend --key or --type, or give --allow-mismatch", t.Name), firstFew(disagreements))
	}
	return nil
}

func firstFew(items []string) []string {
	const shown = 8
	if len(items) > shown {
		return append(items[:shown], fmt.Sprintf("and %d more", len(items)-shown))
	}
	return items
}
