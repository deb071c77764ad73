package main

import (
	"embed"

	"github.com/hbulk/hbulk/internal/cli"
)

var subjects = []cli.Subject{
	{Title: "Row keys", Names: "key salt salt-on"},
	{Title: "Columns and values", Names: "family column type decimal-comma drop only keep-empty timestamp timestamp-field ttl-field max-cell-size"},
	{Title: "Choosing and shaping rows", Names: "where set prefix start stop limit versions with-salt raw"},
	{Title: "Reading the input", Names: "define format dialect fields separator quote escape null charset skip-lines max-record-size"},
	{Title: "Choosing files", Names: "exclude min-age require all-files new-files-only on-changed new-flags"},
	{Title: "Bad rows and duplicates", Names: "max-errors rejects on-duplicate"},
	{Title: "Refreshes and change feeds", Names: "replace min-rows delete-if order-by null-deletes"},
	{Title: "Undoing", Names: "apply root masked without-snapshot by-timestamp"},
	{Title: "OpenTSDB, with --format opentsdb", Last: true,
		Names: "uid-table auto-metric uid-widths salt-width floats plain-columns point-time max-tags special-chars"},
}

//go:embed topics
var topicFiles embed.FS

func topics() (all []cli.Topic) {
	for _, name := range []string{"formats", "keys", "types", "expressions"} {
		text, _ := topicFiles.ReadFile("topics/" + name + ".txt") // a test reads each
		all = append(all, cli.Topic{Name: name, Text: string(text)})
	}
	return all
}
