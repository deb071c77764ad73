package cli

import (
	"errors"
	"strconv"

	"github.com/hbulk/hbulk/jobs"
	"github.com/spf13/cobra"
)

func failIfHiddenFlag(command *cobra.Command, rt *jobs.Runtime) {
	command.Flags().BoolVar(&rt.FailIfHidden, "fail-if-hidden", false,
		"check every cell, and exit with 4 if newer cells or delete markers of others hide any")
}

// countValue is a flag for which 0 stands for leaving it out, and so cannot be given.
type countValue struct{ count *int }

func (v countValue) Set(text string) (err error) {
	if *v.count, err = strconv.Atoi(text); err != nil || *v.count < 1 {
		return errors.New("write a whole number from 1")
	}
	return nil
}

func (v countValue) String() string { return "" }
func (v countValue) Type() string   { return "int" }
