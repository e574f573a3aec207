package released_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/testkit/released"
)

// buildToday is set by TestMain, which owns the folder that it builds into.
var buildToday func() (string, error)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "actord-test-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	buildToday = sync.OnceValues(func() (string, error) {
		binary := filepath.Join(dir, "actord")
		if output, err := exec.CommandContext(context.Background(), "go", "build", "-o", binary, "../../../cmd/actord").CombinedOutput(); err != nil {
			return "", fmt.Errorf("%w: %s", err, output)
		}
		return binary, nil
	})
	m.Run()
}

func today(t *testing.T) string {
	binary, err := buildToday()
	require.NoError(t, err)
	return binary
}

// open readies a server for a fixture, and does not start it. Its answers are kept under name.
func open(t *testing.T, fixtureName, name string) *opened {
	t.Parallel()
	f := loadFixture(t, fixtureName)
	o := &opened{fixture: f, answers: loadAnswers(t, name, f), provider: newProvider(t, nil), broker: startBroker(t, t.TempDir(), "")}
	o.daemon = daemon{
		t: t, data: t.TempDir(), args: append(o.broker.flags(), "--service", "provider="+o.provider.url),
		// Work that has been through crashes pauses first, and work that keeps failing must not be given up during the test.
		// An operation can be finished only within the once window, and those of the fixtures began years ago.
		config: "retry_first = '10ms'\nretry_attempts = 1000\nonce_window = '876000h'",
	}
	if *record {
		o.binary = released.Binary(t)
	} else {
		o.binary = today(t)
	}
	return o
}

func TestAFolderOfFormat1OpensAfterAKill(t *testing.T) {
	o := open(t, "folder", "folder")
	o.data, o.token = filepath.Join(o.dir, "data"), o.Tokens["admin"]
	o.cli("check", o.data)
	o.start()
	o.checkServer()
	assert.Equal(t, "1", o.broker.firstPublished("fresh"), "events that were waiting are published")
}

func TestABackupOfFormat1Restores(t *testing.T) {
	o := open(t, "backups", "backup")
	o.answers.changeable = []string{"era", "etag"} // which a restore makes anew
	o.cli("check", filepath.Join(o.dir, "all"))
	o.start()
	o.cli("restore", filepath.Join(o.dir, "all"))
	o.checkTenants()
	o.called("busy/mended")
	o.restartAndCheck()
}

func TestATenantsBackupOfFormat1Restores(t *testing.T) {
	o := open(t, "backups", "tenant")
	o.answers.changeable = []string{"era", "etag"}
	o.start()
	for _, dir := range []string{fixtureModule, bankModule, ledgerModule} {
		o.deploy(released.Module(t, dir))
	}
	backup := filepath.Join(o.dir, "still.db")
	output, err := o.tryCLI("tenants", "restore", "other", backup)
	require.Error(t, err, "the backup knows whose it is")
	assert.Contains(t, output, "its own name")
	o.cli("tenants", "restore", "still", backup)
	o.checkStill()
	o.retryLetters()
	o.restartAndCheck()
}

func TestAClusterOfFormat1Opens(t *testing.T) {
	t.Parallel()
	for name, folder := range map[string]string{"new-node": "empty", "old-node": "data"} {
		t.Run(name, func(t *testing.T) {
			o := open(t, "cluster", name)
			o.broker.load(filepath.Join(o.dir, "nats"), o.rehashed)
			o.data, o.token, o.args = filepath.Join(o.dir, folder), o.Tokens["admin"], append(o.args, "--cluster", "--node", "first")
			if !*record { // the release has no such flag
				o.args = append(o.args, "--nats-assume-sync")
			}
			o.start()

			o.ask(get("torn", "/events"))
			o.totals("torn", map[string]int{"whole": 1})
			assert.Equal(t, http.StatusNotFound, o.try(t, get("torn", "/aggregates/cell/torn")).Status, "a turn that broke off is not applied")
			o.await(get("still", "/aggregates/cell/ingested"), "/state/total", "2") // with the command that was waiting
			o.ask(request{path: "/v1/refused"}, "time")
			o.checkServer()
			assert.NoDirExists(t, filepath.Join(o.data, "set-aside"), "the node's files agree with the log")
		})
	}
}
