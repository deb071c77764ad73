package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	sparkVersion     = "3.5.6"
	happybaseVersion = "1.3.0"
)

// SparkHome returns a whole Spark, which it fetches with pip into the user's cache the first time.
func SparkHome() (string, error) {
	folder, err := pipInstall("spark-"+sparkVersion, "--no-deps", "pyspark=="+sparkVersion)
	return filepath.Join(folder, "pyspark"), err
}

// HappyBase returns a folder for PYTHONPATH that has happybase, which it fetches in the same way.
func HappyBase() (string, error) {
	python, err := exec.Command("python3", "-c", "import sys; print(sys.implementation.cache_tag)").Output() // a part of it is compiled
	if err != nil {
		return "", fmt.Errorf("the tests need Python 3 and pip: %w", err)
	}
	return pipInstall("happybase-"+happybaseVersion+"-"+strings.TrimSpace(string(python)), "happybase=="+happybaseVersion)
}

func pipInstall(name string, args ...string) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(cache, "hbulk-"+name)
	if _, err := os.Stat(folder); err == nil {
		return folder, nil
	}
	draft := folder + "." + Name() // so that an installation that was cut short is made again
	defer func() { _ = os.RemoveAll(draft) }()
	install := exec.Command("python3", append([]string{"-m", "pip", "install", "--quiet", "--no-compile", "--target", draft}, args...)...)
	if output, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("fetching %s needs Python 3 and pip: %w\n%s", name, err, output)
	}
	return folder, os.Rename(draft, folder)
}
