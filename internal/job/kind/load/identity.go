package load

import (
	"fmt"
	"maps"

	"github.com/hbulk/hbulk/internal/input/ingest"
	"github.com/hbulk/hbulk/internal/job"
)

const (
	// maxSpelledOut is how many files a plan's identity names. The plan's details have them all anyway.
	maxSpelledOut = 1000
	// allInputs stands in an identity for more files than that.
	allInputs = "inputs"
)

func (k *Kind) Identity() job.Identity { return identify(k.spec, k.inputs.Files) }

func identify(spec Spec, files []ingest.File) job.Identity {
	id := job.Identify(spec)
	addInputs(id, files)
	return id
}

func addInputs(id job.Identity, files []ingest.File) {
	for i, f := range files {
		id[fmt.Sprintf("input %d", i+1)] = fmt.Sprintf("%s (%s)", f.URL, f.Identity())
	}
}

// identityToKeep returns what a plan stores.
func identityToKeep(spec Spec, files []ingest.File) job.Identity {
	whole := identify(spec, files)
	if len(files) <= maxSpelledOut {
		return whole
	}
	id := job.Identify(spec)
	id[allInputs] = fmt.Sprintf("%d files (%s)", len(files), whole.Hash())
	return id
}

// identityOf returns that of a plan, with every file spelled out.
func identityOf(p *job.Plan) job.Identity {
	if p.Identity[allInputs] == "" {
		return p.Identity
	}
	part, err := PartOf(p)
	if part == nil || err != nil {
		return p.Identity // which matches no request
	}
	id := maps.Clone(p.Identity)
	delete(id, allInputs)
	addInputs(id, part.Input.Files)
	return id
}

// Match names the files that differ, however many the job has.
func (k *Kind) Match(stored *job.Plan, _ bool) (changes []string, replace bool) {
	return k.Identity().ChangesFrom(identityOf(stored)), false
}
