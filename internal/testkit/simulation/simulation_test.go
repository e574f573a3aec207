package simulation

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/rig"
)

const (
	defaultSeeds   = 36
	crashesPerSeed = 10
	// One in storingSeeds deploys the ledger as a file, which makes its restarts slow.
	storingSeeds = 32
	// patience is for one seed.
	patience = 2 * time.Minute
)

var (
	crashes   = flag.Int("crashes", 0, "run seeds until there have been this many crashes")
	firstSeed = flag.Uint64("seed", 1, "the first seed")
)

func seedCount() int {
	switch {
	case *crashes > 0:
		return (*crashes + crashesPerSeed - 1) / crashesPerSeed
	case testing.Short() || raceDetector:
		return 4
	}
	return defaultSeeds
}

func TestGuaranteesHoldThroughFaults(t *testing.T) {
	bank, ledger := enginetest.Path("examples/bank"), enginetest.Path("examples/ledger")
	compiled := Modules{{Compiled: rig.WASM(t, bank)}, {Compiled: rig.WASM(t, ledger)}, {Compiled: enginetest.Fixture(t)}, {Compiled: rig.WASM(t, enginetest.Path("internal/testkit/simulation/vault"))}}
	var mu sync.Mutex
	var total Report
	began := time.Now()
	t.Cleanup(func() { t.Logf("in %v: %v", time.Since(began).Round(time.Second), total) })
	for i := range seedCount() {
		seed := *firstSeed + uint64(i)
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			modules := compiled
			if seed%storingSeeds == 0 {
				modules[1] = Module{File: rig.File(t, ledger)}
			}
			var log rig.Buffer
			report, err := Run(ctx, Config{
				Seed: seed, Crashes: crashesPerSeed, Modules: modules, Dir: t.TempDir(), CacheDir: rig.CacheDir(t),
				Log: slog.New(slog.NewTextHandler(&log, nil)),
			})
			assert.NoError(t, err, "repeat it with -seed %d -crashes %d -count 20; the node's log:\n%s", seed, crashesPerSeed, log.String())
			mu.Lock()
			defer mu.Unlock()
			total.Add(report)
		})
	}
}

func TestASeedAlwaysMakesTheSamePlan(t *testing.T) {
	first := newPlan(1, crashesPerSeed)
	assert.Equal(t, first, newPlan(1, crashesPerSeed), "one seed made two plans")
	assert.NotEqual(t, first, newPlan(2, crashesPerSeed), "two seeds made one plan")
}
