package sim

import (
	"flag"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/cryptotest"
	"testing/synctest"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	runs      = flag.Uint64("runs", usualRuns, "how many seeds to play")
	stride    = flag.Uint64("stride", 1, "the distance between seeds, so that processes can share them")
	only      = flag.String("only", "", "play one scenario alone: sync, lived-in or records; or engine, for all on an engine")
)

// play runs a seed on one core, where goroutines take their turns in the same order every time.
func play(t *testing.T, seed uint64, only string) (history []string, broken error) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	cryptotest.SetGlobalRandom(t, seed) // for the names of files
	choices := map[string][]func(*world, *scenario){"": scenarios, "sync": {syncScenario}, "lived-in": {livedInScenario}, "records": {recordsScenario}, "engine": {onAnEngine}}[only]
	if choices == nil {
		t.Fatalf("-only cannot be %q", only)
	}
	synctest.Test(t, func(*testing.T) { history, broken = Run(choices, seed) })
	return history, broken
}

func playAll(t *testing.T, runs uint64, only string) {
	failures := 0
	for offset := uint64(0); offset < runs && failures < 20; offset += *stride {
		seed := *firstSeed + offset
		history, broken := play(t, seed, only)
		if testing.Verbose() && runs == 1 {
			t.Log(strings.Join(history, "\n"))
		}
		if broken != nil {
			failures++
			t.Errorf("%.400v\n  replay: make simulate RUNS=1 SEED=%d ONLY=%s", broken, seed, only)
		}
	}
}

func TestSimulation(t *testing.T) { playAll(t, *runs, *only) }

func TestJobsOnAnEngine(t *testing.T) { playAll(t, usualRuns/3, "engine") }

func TestASeedReplays(t *testing.T) {
	if underRaceDetector {
		t.Skip("the race detector shuffles goroutines")
	}
	for seed := range uint64(40) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			first, _ := play(t, seed, "")
			if second, _ := play(t, seed, ""); !slices.Equal(first, second) {
				t.Errorf("first:\n%s\nthen:\n%s", strings.Join(first, "\n"), strings.Join(second, "\n"))
			}
		})
	}
}
