package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const sparkVersion = "3.5.6"

// SparkHome returns a whole Spark, which it fetches with pip into the user's cache the first time.
func SparkHome() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	folder := filepath.Join(cache, "hbulk-spark-"+sparkVersion)
	home := filepath.Join(folder, "pyspark")
	if _, err := os.Stat(home); err == nil {
		return home, nil
	}
	draft := folder + "." + Name() // so that an installation that was cut short is made again
	defer func() { _ = os.RemoveAll(draft) }()
	install := exec.Command("python3", "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--target", draft, "pyspark=="+sparkVersion)
	if output, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("fetching Spark needs Python 3 and pip: %w\n%s", err, output)
	}
	return home, os.Rename(draft, folder)
}
