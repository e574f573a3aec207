package node_test

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/node"
	. "github.com/actord/actord/internal/testkit/enginetest"
)

// restoreAll restores the world's tenant as all that a backup has. uploaded runs before the restore is finished.
func restoreAll(w *World, backup []byte, plan client.RestorePlan, uploaded func()) error {
	plan.Tenants = []string{w.Tenant}
	return w.Client.RestoreAll(w.TB.Context(), plan, func(upload client.Upload) error {
		err := upload.Tenant(w.TB.Context(), w.Tenant, bytes.NewReader(backup))
		uploaded()
		return err
	})
}

func staged(w *World, pattern string) []string {
	names, _ := filepath.Glob(filepath.Join(w.Config.Dir, "restores", pattern))
	return names
}

func uploadID(w *World) string {
	return strings.TrimSuffix(filepath.Base(staged(w, "*.plan")[0]), ".plan")
}

// holdUp keeps the upload's restore from being decided, by a folder in the place of the last file that it writes.
func holdUp(w *World) (release func()) {
	obstacle := filepath.Join(w.Config.Dir, "restores", uploadID(w)+".others")
	require.NoError(w.TB, os.Mkdir(obstacle, 0o700))
	return func() { require.NoError(w.TB, os.Remove(obstacle)) }
}

func TestNoWorkRunsDuringARestoreAndWhatIsDueRunsRightAfterIt(t *testing.T) {
	w := New(t)
	kept := w.In("kept")
	for _, each := range []*World{w, kept} {
		_, err := each.Client.Schedule(t.Context(), each.Request("timed", "script", Steps(Fetch(each.Tenant), Add("a", 1))), client.When{Delay: time.Second})
		require.NoError(t, err)
	}
	backup, releases, done := backupOf(w), make(chan func(), 1), make(chan error)
	go func() {
		done <- restoreAll(w, backup, client.RestorePlan{Replace: true, Others: client.KeepOthers}, func() { releases <- holdUp(w) })
	}()
	release := <-releases
	require.Eventually(t, func() bool { return strings.Contains(w.Log(), "a step of a restore failed") }, Patience, Tick)
	w.Clock.Advance(time.Second)
	for _, each := range []*World{w, kept} {
		Fails(t, w.Node.Engine.Wake(each.Tenant), app.Moved, "being restored")
	}
	for _, path := range []string{"/v1/tenants", "/v1/deleted", "/readyz", "events"} {
		require.Equal(t, http.StatusServiceUnavailable, w.HTTP("GET", path, "").Status, path)
	}
	require.Equal(t, http.StatusServiceUnavailable, w.HTTP("PUT", "/v1/hold?id=x", "").Status)
	require.Equal(t, http.StatusServiceUnavailable, w.HTTP("POST", "/v1/hooks/any", "").Status)
	release()
	require.NoError(t, <-done)
	// No request may wake them, and no time passes.
	for _, each := range []*World{w, kept} {
		require.Eventually(t, func() bool { return len(w.Provider.Visits(each.Tenant)) == 1 }, Patience, Tick, each.Tenant)
	}
}

func TestATenantThatIsCreatedUntilTheLastMomentIsNotLostUnasked(t *testing.T) {
	for tenant, flag := range map[string]string{"acme": "--replace", "newer": "--others"} {
		source := New(t)
		source.Add("a", 1)
		w := New(t)
		node.AfterFirstCheck(w.Node.Restorer, func() { w.In(tenant).Add("a", 5) })
		err := restoreAll(w, backupOf(source), client.RestorePlan{}, func() {})
		Fails(t, err, app.Conflict, flag)
		require.NotErrorIs(t, err, client.ErrRestoreUnknown)
		w.In(tenant).Totals(map[string]int64{"a": 5})
		require.Empty(t, staged(w, "*"))
	}
}

func TestARestoreIsRefusedWhileABackupOfAllTenantsRuns(t *testing.T) {
	w := New(t)
	w.Add("a", 1)
	backup := backupOf(w)
	w.Add("a", 1)
	err := w.Client.Holding(t.Context(), func(context.Context) error {
		return restoreAll(w, backup, client.RestorePlan{Replace: true}, func() {})
	})
	Fails(t, err, app.Conflict, "a backup of all tenants is running")
	w.Totals(map[string]int64{"a": 2})
}

func TestAnUploadThatIsNeverFinishedLeavesNoData(t *testing.T) {
	w := New(t)
	w.Add("a", 1)
	backup, plan := backupOf(w), client.RestorePlan{Replace: true}

	err := restoreAll(w, backup, plan, func() {
		for range 3 {
			require.Equal(t, http.StatusOK, w.HTTP("POST", "/v1/restores/"+uploadID(w)+"/renew", "").Status)
			node.Sweep(t.Context(), w.Node.Restorer.Uploads)
			require.NotEmpty(t, staged(w, "*.tenant-acme"), "it was renewed")
		}
		node.Sweep(t.Context(), w.Node.Restorer.Uploads)
		require.Empty(t, staged(w, "*"), "it has expired")
	})
	Fails(t, err, app.NotFound, "no such upload")

	failure := errors.New("a file cannot be read")
	require.ErrorIs(t, w.Client.RestoreAll(t.Context(), client.RestorePlan{Others: client.KeepOthers}, func(client.Upload) error { return failure }), failure)
	require.Empty(t, staged(w, "*"), "it was abandoned")

	err = restoreAll(w, backup, plan, func() {
		require.NoError(t, w.Client.Delete(t.Context(), w.Tenant))
		require.Empty(t, staged(w, "*acme*"), "the tenant was deleted")
	})
	Fails(t, err, app.Conflict, "deleted since")
	require.False(t, w.Exists())
}

func TestTheServerChecksAPlanAndEachOfItsFiles(t *testing.T) {
	w := New(t)
	w.Add("a", 1)
	for plan, reason := range map[string]string{
		`{"tenants":["../a"]}`: "must match", `{"others":"some"}`: "refuse, keep or delete", `{"modules":-1}`: "negative",
		`{"deleted":[{"name":"a"}]}`: "when the tenant was deleted", `{"tenant":"a"}`: "tenant", `{"tenants":["acme"]}`: "--replace",
	} {
		require.Contains(t, w.HTTP("POST", "/v1/restores", plan).Body, reason)
	}
	require.Equal(t, http.StatusOK, w.HTTP("POST", "/v1/restores", `{"modules":1,"others":"keep"}`).Status)
	upload, backup := "/v1/restores/"+uploadID(w), string(backupOf(w))
	for _, bad := range []struct{ method, path, body, reason string }{
		{"PUT", upload + "/tenants/acme", "junk", "no sound backup"},
		{"PUT", upload + "/tenants/other", backup, "of another tenant"},
		{"PUT", upload + "/tenants/a%2Fb", backup, "must match"},
		{"PUT", upload + "/modules/0", "junk", "invalid"},
		{"PUT", upload + "/modules/x", "", "numbered from 0"},
		{"POST", upload + "/finish", "", "module 0 was not uploaded"},
		{"PUT", "/v1/restores/UNKNOWN/tenants/acme", backup, "no such upload"},
		{"DELETE", "/v1/restores/a%2Fb", "", "no such upload"},
	} {
		require.Contains(t, w.HTTP(bad.method, bad.path, bad.body).Body, bad.reason, bad.path)
	}
	w.Totals(map[string]int64{"a": 1})
}

func TestFinishingARestoreAgainChangesNothing(t *testing.T) {
	w := New(t)
	w.Add("a", 1)
	var id string
	require.NoError(t, restoreAll(w, backupOf(w), client.RestorePlan{Replace: true}, func() { id = uploadID(w) }))
	w.Add("a", 1)
	w.Restart()
	require.Equal(t, http.StatusOK, w.HTTP("POST", "/v1/restores/"+id+"/finish", "").Status)
	require.Equal(t, http.StatusConflict, w.HTTP("DELETE", "/v1/restores/"+id, "").Status)
	w.Totals(map[string]int64{"a": 2})
}
