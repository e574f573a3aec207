package simulation

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/testkit/enginetest"
)

var mutants = flag.Bool("mutants", false, "run the simulation on engines that each lack one safeguard")

// mutant is the engine with one piece of a file replaced.
type mutant struct {
	name, file, old, replacement string
	// verdicts holds the kinds of failure that the change can cause.
	verdicts []string
}

func TestAMissingSafeguardIsCaught(t *testing.T) {
	if !*mutants {
		t.Skip("it builds the engine once for each; pass -mutants")
	}
	for _, m := range []mutant{
		{"the sync before a reply", "internal/storage/journal/segment.go", "s.store(frame, s.end); err != nil", "func() error { _, err := s.file.WriteAt(frame, s.end); return err }(); err != nil", []string{lost}},
		{"the wait for files before a trim", "internal/storage/journal/trimmer.go", "if len(index.unsynced(tenant, through)) == 0 {", "if true {", []string{lost, unfinished}},
		{"the sync of a file before a trim", "sqlitewriter/log.go", "w.systemFile(lib.SQLITE_FCNTL_JOURNAL_POINTER).sync()", "", []string{lost, unfinished}},
		{"the version check", "shard/stage.go", "s.store.Stream(key).Version != v.loaded.Version", "v == nil", []string{wrongState, wrongMoney}},
		{"the claim check", "reactions/claim.go", "owned := c.runner.claims[c.task.Claim] == c && s.Store().StillClaimed(c.task)", "owned := true", []string{twice}},
		{"the replay of tables", "internal/storage/store/tables.go", "!batch.edited {", "!batch.edited && batch.Tables[0].SQL != \"\" {", []string{lost}},
		{"the batches that SQLite drops with its transaction", "internal/storage/store/tables.go", "e.store.reapply()", "e.store.unsaved = nil\n\t\te.store.reapply()", []string{lost, twice, unfinished}},
		{"the once record", "shard/once.go", "batch.Once = append(batch.Once, record)", "", []string{twice}},
	} {
		t.Run(m.name, func(t *testing.T) {
			command := exec.CommandContext(t.Context(), "go", "test", "-overlay", m.overlay(t), "-count=1", "-run=TestGuaranteesHoldThroughFaults", ".")
			output, _ := command.CombinedOutput()
			verdict := regexp.MustCompile(`(?m)^\s+(step \d+, \S+ )?(` + strings.Join(m.verdicts, "|") + `): .*`)
			var caught []string
			for seed := range strings.SplitSeq(string(output), "--- FAIL: ") {
				if found := verdict.FindString(seed); found != "" {
					caught = append(caught, found)
				}
			}
			require.NotEmpty(t, caught, "no seed reported one of %q:\n%.5000s", m.verdicts, output)
			t.Logf("caught by %d of %d seeds, such as: %s", len(caught), defaultSeeds, caught[0])
		})
	}
}

// overlay writes the file that has the go command build the mutant.
func (m mutant) overlay(t *testing.T) string {
	t.Helper()
	original := enginetest.Path(m.file)
	text, err := os.ReadFile(original)
	require.NoError(t, err)
	require.Contains(t, string(text), m.old)
	changed := write(t, "mutant.go", []byte(strings.Replace(string(text), m.old, m.replacement, 1)))
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {original: changed}})
	require.NoError(t, err)
	return write(t, "overlay.json", overlay)
}

func write(t *testing.T, name string, content []byte) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}
