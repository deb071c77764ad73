package sources

import "fmt"

// renameByPosition gives the columns of a typed file the names of Options.Fields, so a reader must find
// a column by its place in the layout. The file may lack the last ones, as the older files of a Hive table do.
func renameByPosition(fields []Field, names []string) error {
	if len(names) == 0 || namesAgree(fields, names) {
		return nil
	}
	if len(fields) > len(names) {
		return fmt.Errorf("it has %d columns, and --fields names %d: name them all in their order, and leave some out with --drop", len(fields), len(names))
	}
	for i := range fields {
		fields[i].Name = names[i]
	}
	return nil
}

// namesAgree reports whether a file's own names are distinct, and are all among the given ones or include
// them all. Then they stand, whatever their order: --fields is there for the job's text files.
func namesAgree(fields []Field, names []string) bool {
	own := map[string]bool{}
	for _, field := range fields {
		own[NameKey(field.Name)] = true
	}
	shared := 0
	for _, name := range names {
		if own[NameKey(name)] {
			shared++
		}
	}
	return len(own) == len(fields) && shared >= min(len(fields), len(names))
}
