package gateway

import (
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/internal/engine/node"
	"github.com/actord/actord/reactions"
	"github.com/actord/actord/shard"
)

// pauseTime is how long a pause for a backup lasts unless it is renewed.
const pauseTime = 20 * time.Second

func (g *Gateway) backup(r *request) error {
	file, err := g.node.Backups.Backup(r.tenant)
	if err != nil {
		return err
	}
	defer file.Close()
	r.w.Header().Set("Content-Type", "application/vnd.sqlite3")
	r.w.Header().Set("Cache-Control", "no-store")
	// By this a client knows a backup that breaks off.
	r.w.Header().Set("Content-Length", strconv.FormatInt(file.Bytes, 10))
	if _, err := io.Copy(patientWriter{r.w, http.NewResponseController(r.w)}, file); err != nil {
		g.node.Config.Log.Warn("a backup broke off", "tenant", r.tenant, "error", err)
	}
	return nil
}

func (g *Gateway) restore(r *request) error {
	p := r.parameters("replace", "rename", "alone")
	options := client.RestoreOptions{Replace: p.flag("replace"), Rename: p.flag("rename"), Alone: p.flag("alone")}
	if p.err != nil {
		return p.err
	}
	if err := g.withBackup(r, func(path string) error { return g.node.Backups.Restore(r.tenant, path, options) }); err != nil {
		return err
	}
	return g.status(r)
}

// withBackup gives use the request's body, as a file in a scratch folder.
func (g *Gateway) withBackup(r *request, use func(path string) error) error {
	scratch, err := g.node.Folder.Scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	path := filepath.Join(scratch, "backup"+shard.FileSuffix)
	if err := receiveFile(r, path); errors.Is(err, syscall.ENOSPC) {
		return app.Errorf(app.StorageFull, "the server's disk has no room for the backup beside what it holds")
	} else if err != nil {
		return app.Errorf(app.Unavailable, "the backup did not arrive whole: %v", err)
	}
	return use(path)
}

func receiveFile(r *request, path string) error {
	control := http.NewResponseController(r.w)
	_ = control.SetWriteDeadline(time.Time{})
	defer func() { _ = control.SetReadDeadline(time.Time{}) }()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, patientReader{r.Body, control})
	return errors.Join(err, file.Close())
}

func (g *Gateway) deleted(r *request) error {
	p := r.parameters("after", "limit")
	limit := p.limit()
	if p.err != nil {
		return p.err
	}
	if err := g.node.Restorer.Serving(); err != nil {
		return err
	}
	page, err := g.node.Backups.Deleted(p.Get("after"), limit)
	return respondList(r, "deleted", page, err)
}

func (g *Gateway) noteDeleted(r *request) error {
	body, err := g.readBody(r, g.node.Config.Limits.BodyBytes)
	if err != nil {
		return err
	}
	var deleted client.Deleted
	if err := json.Unmarshal(body, &deleted, json.RejectUnknownMembers(true)); err != nil {
		return catalog.Misshapen(err)
	}
	deleted.Name = r.tenant
	return respond(r, struct{}{}, g.node.Backups.AddDeleted(deleted))
}

func (g *Gateway) deleteTenant(r *request) error {
	err := g.node.Backups.Delete(r.tenant)
	if err == nil {
		g.awaitNextSecond()
	}
	return respond(r, map[string]string{"deleted": r.tenant}, err)
}

func (g *Gateway) hold(r *request) (err error) {
	p := r.parameters("id", "renew")
	pause := reactions.PauseRequest{ID: p.Get("id"), Renew: p.flag("renew")}
	if r.Method == http.MethodPut {
		pause.Span = pauseTime
	}
	switch {
	case p.err != nil:
		err = p.err
	case pause.Span > 0 && g.node.Restorer.Serving() != nil && !pause.Renew:
		err = node.ErrRestoring
	case g.cluster == nil:
		err = g.node.Engine.PauseForBackup(pause)
	default:
		err = g.cluster.PauseForBackup(r.Context(), pause)
	}
	return respond(r, struct{}{}, err)
}
