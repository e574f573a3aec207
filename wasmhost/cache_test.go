package wasmhost

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
)

// runSeven compiles a module that returns 7 and runs it. It returns the host's log.
func runSeven(t *testing.T, cacheDir string) string {
	t.Helper()
	var log bytes.Buffer
	host := New(Config{CacheDir: cacheDir, Limits: app.DefaultLimits(), Log: slog.New(slog.NewTextHandler(&log, nil))})
	defer host.Close()
	const opConst64 = 0x42
	in, err := unstarted(t, host, assemble(entryExport, []byte{opConst64, 7}, nil)).instantiate(t.Context(), false)
	require.NoError(t, err)
	defer in.close()
	require.NoError(t, in.run(t.Context(), startTime, in.entry))
	require.EqualValues(t, 7, in.stack[0])
	return log.String()
}

func TestDamageToAnyByteOfTheCacheCostsOnlyACompilation(t *testing.T) {
	dir := t.TempDir()
	runSeven(t, dir)
	sums, err := filepath.Glob(filepath.Join(dir, "*", "*", "*"+sumSuffix))
	require.NoError(t, err)
	require.Len(t, sums, 1)
	path := sums[0][:len(sums[0])-len(sumSuffix)]
	sound, err := os.ReadFile(path)
	require.NoError(t, err)

	before, err := os.Stat(path)
	require.NoError(t, err)
	runSeven(t, dir)
	after, err := os.Stat(path)
	require.NoError(t, err)
	require.Equal(t, before.ModTime(), after.ModTime(), "sound code is used as it is")

	for at := 0; at < len(sound); at += 1 + at/16 {
		flipped := bytes.Clone(sound)
		flipped[at] ^= 0x55
		for _, damaged := range [][]byte{flipped, sound[:at]} {
			require.NoError(t, os.WriteFile(path, damaged, 0o600))
			require.Empty(t, runSeven(t, dir))
			repaired, err := os.ReadFile(path)
			require.NoError(t, err)
			require.Equal(t, sound, repaired, "after damage at byte %d", at)
		}
	}
}

func TestAModuleRunsWithoutACacheThatCannotBeWritten(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	assert.Contains(t, runSeven(t, filepath.Join(file, "cache")), "the compile cache cannot be used")
}

func TestTheCacheKeepsOnlySoManyModulesAndLeavesOtherFilesAlone(t *testing.T) {
	host := newHost(t)
	require.NoError(t, os.Mkdir(filepath.Join(host.CacheDir, "other"), 0o700))
	for i := range cachedModules + 3 {
		require.NoError(t, os.MkdirAll(filepath.Join(string(host.cacheEntry(fmt.Append(nil, i))), "code"), 0o700))
	}
	host.PruneCache()
	left, err := os.ReadDir(host.CacheDir)
	require.NoError(t, err)
	assert.Len(t, left, cachedModules+1)
	assert.DirExists(t, filepath.Join(host.CacheDir, "other"))
}
