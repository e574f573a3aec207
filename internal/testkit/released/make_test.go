//go:build remake

package released_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/testkit/released"
)

// TestMakeFixtures has the release make the fixtures anew. A run with -record must follow.
func TestMakeFixtures(t *testing.T) {
	binary := backdatedRelease(t)
	t.Run("alone", func(t *testing.T) {
		m := newMaker(t, binary, false)
		m.live()
		spare := t.TempDir()
		require.NoError(t, os.CopyFS(spare, os.DirFS(m.data)))
		requireEveryKindOfRow(t, m.data)
		saveFixture(t, "folder", m.dir, m.notes)

		// A backup wakes every tenant, which would leave the wake index with nothing to say.
		backups := t.TempDir()
		m.data = spare
		m.start()
		m.cli("backup", filepath.Join(backups, "all"))
		m.cli("tenants", "backup", "still", filepath.Join(backups, "still.db"))
		saveFixture(t, "backups", backups, m.notes)
	})
	t.Run("cluster", func(t *testing.T) {
		m := newMaker(t, binary, true)
		m.live()
		m.broker.ingest(fmt.Sprintf(ingested, "waiting"))
		requireEveryKindOfRecord(t, m.broker.save(filepath.Join(m.dir, "nats")))
		saveFixture(t, "cluster", m.dir, m.notes)
	})
}

// backdatedRelease builds the release with one change: a variable sets its clock back.
// The fixtures are thus years old, and what is due in them is the same whenever a test runs.
func backdatedRelease(t *testing.T) string {
	source, scratch := released.Source(t), t.TempDir()
	clock := filepath.Join(source, "internal/clock/clock.go")
	text := strings.NewReplacer(".UnixMicro()", ".UnixMicro() - behind", "import (", "import (\n\"os\"\n\"strconv\"").Replace(string(read(t, clock))) +
		`var behind, _ = strconv.ParseInt(os.Getenv("MICROS_BEHIND"), 10, 64)`
	overlay := render(t, map[string]map[string]string{"Replace": {clock: write(t, filepath.Join(scratch, "clock.go"), []byte(text))}})
	binary := filepath.Join(scratch, "actord")
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false",
		"-overlay", write(t, filepath.Join(scratch, "overlay.json"), overlay), "-o", binary, "./cmd/actord")
	build.Dir = source
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return binary
}

// maker takes the release through the history, alone or as a cluster.
type maker struct {
	daemon
	notes
	// dir becomes the fixture.
	dir, natsStore string
	cluster        bool
	provider       *provider
	broker         *broker
}

func newMaker(t *testing.T, binary string, cluster bool) *maker {
	m := &maker{dir: t.TempDir(), natsStore: t.TempDir(), cluster: cluster}
	m.provider = newProvider(t, map[string]int{
		"refuse": http.StatusBadRequest, "once": http.StatusBadRequest, "stall": http.StatusBadRequest, "busy": http.StatusInternalServerError, "hang": hang,
	})
	m.daemon = daemon{t: t, binary: binary, data: filepath.Join(m.dir, "data")}
	m.broker, m.Hashes = startBroker(t, m.natsStore, ""), map[string]string{}
	for _, dir := range []string{centsModule, fixtureModule, bankModule, ledgerModule} {
		m.Hashes[dir] = hashOf(released.Module(t, dir))
	}
	return m
}

// startOn starts the server on a day of March 2020. A cluster's node is alone on the first, and then brings its folder.
func (m *maker) startOn(day int, config string) {
	m.env = []string{fmt.Sprint("MICROS_BEHIND=", time.Since(time.Date(2020, time.March, day, 12, 0, 0, 0, time.UTC)).Microseconds())}
	m.config, m.args = "once_window = '876000h'\n"+config, append(m.broker.flags(), "--service", "provider="+m.provider.url)
	if m.cluster && day > 1 {
		m.args = append(m.args, "--cluster", "--node", "first")
	}
	m.start()
}

func (m *maker) live() {
	m.startOn(1, "")
	m.deployAndMint()
	m.stop()

	m.startOn(2, "[nats]\nsnapshot_after = '64KiB'")
	m.writeBulk()
	if m.cluster {
		m.writeUntilSnapshot("bulk")
	}
	m.stop()

	m.startOn(3, "retry_attempts = 1")
	m.writeStill()
	m.rewindAndDelete()
	m.stop()

	m.startOn(4, "retry_first = '876000h'\nretry_max = '876000h'")
	m.writeSleepers()
	m.stop()

	m.startOn(5, "")
	m.startLostWork()
	m.kill()

	// Turns are split to fit NATS's messages, so with small ones a small fixture can have a split turn.
	m.broker.stop()
	m.broker = startBroker(m.t, m.natsStore, "max_payload: 4096")
	m.startOn(6, "retry_first = '1h'\nretry_max = '1h'")
	m.writeBusy()
	if m.cluster {
		m.do(command("torn", "cell/whole/add", one))
		m.do(command("torn", "cell/torn/scribble", "5000"))
	} else {
		m.broker.stop() // which leaves the last events unpublished
	}
	for _, r := range lastWrites {
		m.do(r)
	}
	m.kill()
	if m.cluster {
		m.tear("torn")
	}
}

func (m *maker) writeUntilSnapshot(tenant string) {
	objects, err := m.broker.ObjectStore(m.t.Context(), objectBucket)
	require.NoError(m.t, err)
	eventually(m.t, func(t *assert.CollectT) {
		m.try(t, command(tenant, "cell/padding/add", one))
		list, err := objects.List(m.t.Context())
		require.NoError(t, err)
		assert.True(t, slices.ContainsFunc(list, func(o *jetstream.ObjectInfo) bool { return strings.HasPrefix(o.Name, "snapshots/"+tenant) }))
	})
}

func (m *maker) awaitFailure(tenant, kind string) {
	eventually(m.t, func(t *assert.CollectT) {
		assert.Contains(t, string(m.try(t, get(tenant, "/retries")).Body), fmt.Sprintf(`"kind":%q,"handler":"script"`, kind))
	})
}

// tear makes it as if the node had died with its disk between the parts of a tenant's split turn.
func (m *maker) tear(tenant string) {
	t := m.t
	for _, saved := range m.broker.save(t.TempDir()) {
		stream, err := m.broker.Stream(t.Context(), saved.Config.Name)
		require.NoError(t, err)
		torn := false
		for _, message := range saved.Messages {
			if !strings.HasPrefix(message.Subject, "actord.log.") || !strings.HasSuffix(message.Subject, "."+tenant) {
				continue
			}
			if torn {
				require.NoError(t, stream.DeleteMsg(t.Context(), message.Sequence))
			}
			torn = torn || strings.Contains(message.Header.Get("Actord-Record"), `"more"`)
		}
	}
	files, _ := filepath.Glob(filepath.Join(m.data, "tenants", tenant+".db*"))
	for _, file := range files {
		require.NoError(t, os.Remove(file))
	}
}

// column returns the first column of a query's rows, on a file that it may change.
func column(t *testing.T, path, query string) (values []string) {
	rows, err := openSQLite(t, path).QueryContext(t.Context(), query)
	require.NoError(t, err)
	defer rows.Close()
	for rows.Next() {
		var value string
		require.NoError(t, rows.Scan(&value))
		values = append(values, value)
	}
	require.NoError(t, rows.Err())
	return values
}

// requireEveryKindOfRow requires that each column of each table has a value somewhere, and that no kind of row is missing.
func requireEveryKindOfRow(t *testing.T, data string) {
	scratch := t.TempDir()
	require.NoError(t, os.CopyFS(scratch, os.DirFS(data)))
	withoutWAL := write(t, filepath.Join(t.TempDir(), "fresh.db"), read(t, filepath.Join(data, "tenants/fresh.db")))
	require.Empty(t, column(t, withoutWAL, `SELECT id FROM events`))

	files, _ := filepath.Glob(filepath.Join(scratch, "tenants/*.db"))
	var kinds []string
	for _, file := range files {
		kinds = append(kinds, column(t, file, `
			SELECT 'task ' || kind FROM tasks UNION SELECT 'task in state ' || state FROM tasks
			UNION SELECT 'letter ' || kind FROM letters UNION SELECT 'letter ' || status FROM letters
			UNION SELECT 'instance ' || status FROM instances UNION SELECT 'run of ' || ledger FROM key_runs
			UNION SELECT 'mark ' || name FROM marks`)...)
	}
	for what, each := range map[string]string{
		"task": "policy,process,deadline,resume,timer,send,fallback,operation,publish", "task in state": "0,1,2,3",
		"letter":   "policy,process,deadline,timer,send,fallback,operation,open,retried,discarded",
		"instance": "running,completed,timed_out,discarded", "run of": "once,receipts",
		"mark": "indexed,clock,chained,era,birth,revision,published,ignored,paused tell," +
			"import original,import original failed at 2,import of a.jsonl,import from first of a.jsonl",
	} {
		for kind := range strings.SplitSeq(each, ",") {
			assert.True(t, slices.Contains(kinds, what+" "+kind), "there is no %s %s", what, kind)
		}
	}

	// A task counts a conflict only when it loses several races in a row.
	filled := map[string]bool{"tasks.conflicts": true}
	for _, file := range append(files, filepath.Join(scratch, "node.db")) {
		for _, name := range column(t, file, `SELECT s.name || '.' || c.name FROM sqlite_schema s, pragma_table_info(s.name) c
			WHERE s.type = 'table' AND s.name NOT GLOB 'rm*'`) {
			table, _, _ := strings.Cut(name, ".")
			filled[name] = filled[name] || column(t, file, fmt.Sprintf(`SELECT 1 FROM %s WHERE %s NOT IN (0, '', x'') LIMIT 1`, table, name)) != nil
		}
	}
	for name, has := range filled {
		assert.True(t, has, "no row has a value in %s", name)
	}
	require.False(t, t.Failed())
}

func requireEveryKindOfRecord(t *testing.T, streams []savedStream) {
	var all bytes.Buffer
	for _, stream := range streams {
		for _, m := range stream.Messages {
			fmt.Fprintln(&all, m.Subject, m.Header.Get("Actord-Record"))
			if strings.HasPrefix(m.Subject, "$KV") {
				all.Write(m.Data)
			}
		}
	}
	for _, wanted := range []string{
		`"part"`, `"more"`, `"snapshot":"snapshots/bulk/`, `"base"`, `"debt"`, `"joined"`, `"gone"`, `"due"`, `"failed_in"`, `"holder"`,
		"settings.app", "settings.secrets", "settings.publishing", "wakes.letters.still", "actord.commands.still", "actord.refused.still",
	} {
		assert.True(t, bytes.Contains(all.Bytes(), []byte(wanted)), "nothing in NATS has %s", wanted)
	}
	require.False(t, t.Failed())
}
