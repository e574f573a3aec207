package apptest

import (
	"os"
	"path/filepath"
	"time"
)

// Restart stops the server, lets downtime pass and starts it on the same files.
// Running attempts are interrupted, which counts against none.
func (a *App) Restart(downtime time.Duration) {
	a.rig.TB.Helper()
	a.rig.Stop()
	a.rig.Clock.Advance(downtime)
	a.rig.Start()
}

// Crash loses the server as kill -9 does, lets downtime pass and starts it on the files as they
// were at that instant. Running attempts count as lost, and requests in progress get no reply.
// It does not wait for running work, so choose the moment with RunUntilIdle or a [Hang].
func (a *App) Crash(downtime time.Duration) {
	a.rig.TB.Helper()
	a.life.end()
	left, err := takeImage(os.DirFS(a.rig.Config.Dir))
	a.rig.Stop()
	a.rig.Check(err)
	// The stop has tidied the old folder, so the server goes on in another.
	a.rig.Config.Dir = filepath.Join(a.rig.TB.TempDir(), "data")
	a.rig.Check(left.write(a.rig.Config.Dir))
	a.rig.Clock.Advance(downtime)
	a.life.begin()
	a.rig.Start()
}
