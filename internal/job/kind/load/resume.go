package load

import (
	"github.com/hbulk/hbulk/internal/input/ingest"
	"github.com/hbulk/hbulk/internal/job"
)

// Grows reports whether the same files can make a larger job later, as they come of age.
func (k *Kind) Grows() bool { return k.spec.Filter.Delays() && !k.spec.Replace }

// Continues reports whether a stopped job is this one as it was when fewer of its files were ready.
func (k *Kind) Continues(stopped *job.Plan) bool {
	part, err := PartOf(stopped)
	if !k.Grows() || err != nil || part == nil || part.Input == nil {
		return false
	}
	planned := map[string]bool{}
	for _, f := range part.Input.Files {
		planned[f.URL] = true
	}
	var files []ingest.File
	for _, f := range k.inputs.Files {
		if planned[f.URL] {
			files = append(files, f)
		}
	}
	if len(identify(k.spec, files).ChangesFrom(identityOf(stopped))) > 0 {
		return false
	}
	if more := len(k.inputs.Files) - len(files); more > 0 {
		k.attempt.Warn("the stopped job is finished with its own %d files, and the %d that have become ready since are not loaded: "+
			"run the command again to load them all, or see --new-files-only", len(files), more)
	}
	return true
}
