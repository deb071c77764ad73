package ingest

import (
	"errors"

	"github.com/hbulk/hbulk/internal/fault"
	"github.com/hbulk/hbulk/sources"
)

// AreResults reports whether the first file with content is a SequenceFile, as those of HBase's Export are.
func (in *Inputs) AreResults(options sources.Options, memory int64) (bool, error) {
	for i, f := range in.Files {
		if f.Size == 0 {
			continue
		}
		data, err := in.open(&in.Files[i])
		if err != nil {
			return false, err
		}
		defer data.Close()
		file := sources.File{Name: f.URL, Data: data, Size: f.Size, Memory: largestShare(memory).reader}
		layout, err := sources.Describe(file, options, nil)
		if err != nil && layout.Format == "" { // what is wrong with any other is reported when the job is planned
			return false, fault.BadInput.Errorf("%s: %w", f.URL, err)
		}
		return layout.Format == sources.HBaseExport, nil
	}
	return false, nil
}

// checkResults keeps the files of HBase's Export and all others out of each other's jobs.
func checkResults(f *File, layout *sources.Layout, needs Needs) error {
	switch isResults := layout.Format == sources.HBaseExport; {
	case isResults && !needs.Results:
		return errors.New("it was written by HBase's Export, and holds cells and not fields: " +
			"load such files by themselves, without --key and the other flags that map fields")
	case needs.Results && f.Size == 0:
		return errors.New("it has 0 bytes, which no file of HBase's Export has, so it was cut short: copy it again")
	case needs.Results && !isResults:
		return errors.New("it was not written by HBase's Export, as the job's first file was: leave it out with --exclude")
	}
	return nil
}
