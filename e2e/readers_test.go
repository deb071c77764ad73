package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hbulk/hbulk/cell"
	"github.com/hbulk/hbulk/testbed"
)

// readersQuiz loads a table, and returns questions for the drivers in testdata/readers, with their answers.
func readersQuiz(t *testing.T, table string) (questions string, answers []string) {
	const buckets = 12
	for line := range strings.Lines(string(must(os.ReadFile("../partition/testdata/salts.tsv")))) {
		vector := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		if _, err := strconv.Atoi(vector[0]); err == nil { // the default scheme
			questions += fmt.Sprintf("row,%s,%x,\n", vector[0], cell.Unescape(vector[1]))
			answers = append(answers, fmt.Sprintf("%x", cell.Unescape(vector[2]+vector[1])))
		}
	}
	if len(answers) < 10 {
		t.Fatalf("there are only %d vectors", len(answers))
	}
	keys := []string{"\x00", "-", ".", "é", "\xFF", "\xFF\xFF\x01"}
	for i := range 2500 { // more than a scanner's batch
		keys = append(keys, fmt.Sprint("k", i))
	}
	slices.Sort(keys)
	csv, found := "key,n\n", []string{}
	for i, key := range keys {
		csv, found = csv+fmt.Sprintf("%x,%d\n", key, i-3), append(found, fmt.Sprintf("%x %d", key, i-3))
	}
	bulkload("run", writeFile(t, "a.csv", csv), "--table", table, "--create", "--key", "{key|hex}", "--type", "n=int64", "--salt", fmt.Sprint(buckets), "--regions", "3").exits(t, 0)

	for _, key := range []string{"k7", "é", "\xFF\xFF\x01"} {
		questions, answers = questions+fmt.Sprintf("get,%d,%x,\n", buckets, key), append(answers, found[slices.Index(keys, key)])
	}
	questions, answers = questions+fmt.Sprintf("get,%d,%x,\n", buckets, "absent"), append(answers, fmt.Sprintf("%x none", "absent"))
	for _, keyRange := range [][2]string{{"", ""}, {"k10", "k11"}, {"k99", ""}, {"", "k0"}, {"k5", "k5"}, {"k6", "k5"}, {"l", "m"}} {
		questions += fmt.Sprintf("scan,%d,%x,%x\n", buckets, keyRange[0], keyRange[1])
		for i, key := range keys {
			if key >= keyRange[0] && (keyRange[1] == "" || key < keyRange[1]) {
				answers = append(answers, found[i])
			}
		}
	}
	return questions, answers
}

func TestTheManualsReaders(t *testing.T) {
	hbase, table, dir := alongside(t), testbed.Name(), t.TempDir()
	questions, answers := readersQuiz(t, table)
	ask := func(language string, reader *exec.Cmd) {
		reader.Stdin = strings.NewReader(questions)
		o := finish(t, reader)
		if o.code != 0 {
			t.Fatalf("%s: %.3000s", language, o.stderr)
		}
		testbed.Equal(t, language, strings.Split(strings.TrimSpace(o.stdout), "\n"), answers)
	}

	java := must(testbed.Java(nil, hbase.ConfDir()+string(os.PathListSeparator)+dir, "Reader", table))
	classPath := java.Args[slices.Index(java.Args, "-cp")+1]
	for _, source := range [][]string{{"--release", "8", writeIn(t, dir, "Salted.java", blocksOf("reading.md", "java")[0])}, {"testdata/readers/Reader.java"}} {
		if o := finish(t, exec.Command("javac", append([]string{"-proc:none", "-cp", classPath, "-d", dir}, source...)...)); o.code != 0 {
			t.Fatal(o.stderr)
		}
	}
	ask("Java", java)

	port, stop, err := hbase.Thrift()
	check(t, err)
	defer func() { check(t, stop()) }()
	writeIn(t, dir, "salted.py", blocksOf("reading.md", "python")[0])
	python := exec.Command("python3", "testdata/readers/reader.py", table, port)
	python.Env = append(os.Environ(), "PYTHONPATH="+dir+string(os.PathListSeparator)+must(testbed.HappyBase()))
	ask("Python", python)
}
