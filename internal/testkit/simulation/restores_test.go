package simulation

import (
	"context"
	"flag"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/rig"
)

const roundsPerSeed = 12

var restoreSeeds = flag.Uint64("restore-seeds", 6, "how many seeds of backups, restores and deletes to run")

func TestMoneyIsConservedThroughBackupsRestoresAndDeletes(t *testing.T) {
	bank, ledger := enginetest.Path("examples/bank"), enginetest.Path("examples/ledger")
	modules := Modules{{Compiled: rig.WASM(t, bank)}, {Compiled: rig.WASM(t, ledger)}, {Compiled: enginetest.Fixture(t)}, {Compiled: rig.WASM(t, enginetest.Path("internal/testkit/simulation/vault"))}}
	seeds := *restoreSeeds
	if testing.Short() || raceDetector {
		seeds = 1
	}
	var counts RestoreReport
	for seed := *firstSeed; seed < *firstSeed+seeds; seed++ {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		var log rig.Buffer
		config := Config{Seed: seed, Modules: modules, Dir: t.TempDir(), CacheDir: rig.CacheDir(t), Log: slog.New(slog.NewTextHandler(&log, nil))}
		err := RunRestores(ctx, config, roundsPerSeed, &counts)
		cancel()
		require.NoError(t, err, "repeat it with -seed %d -restore-seeds 1 -count 20; the node's log:\n%s", seed, log.String())
	}
	t.Logf("%+v", counts)
	assert.Positive(t, counts.Overtaken, "handlers that were overtaken")
}
