package gateway

import (
	"context"
	"encoding/json/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/catalog"
)

func (g *Gateway) beginRestore(r *request) error {
	// A plan names every tenant, so it has no limit on its size, as a backup has none.
	control := http.NewResponseController(r.w)
	_ = control.SetWriteDeadline(time.Time{})
	var plan client.RestorePlan
	err := json.UnmarshalRead(patientReader{r.Body, control}, &plan, json.RejectUnknownMembers(true))
	if _ = control.SetReadDeadline(time.Time{}); err != nil {
		return catalog.Misshapen(err)
	}
	id, err := g.node.Restorer.Uploads.Begin(r.Context(), plan)
	return respond(r, map[string]string{"id": id}, err)
}

func (g *Gateway) uploadModule(r *request) error {
	number, err := strconv.ParseUint(r.PathValue("number"), 10, 16)
	if err != nil {
		return app.Errorf(app.Invalid, "a plan's modules are numbered from 0")
	}
	file, err := g.readBody(r, g.node.Config.Limits.ModuleBytes)
	if err != nil {
		return err
	}
	return respond(r, struct{}{}, g.node.Restorer.Uploads.AddModule(r.Context(), r.PathValue("id"), int(number), file))
}

func (g *Gateway) uploadTenant(r *request) error {
	err := g.withBackup(r, func(path string) error {
		return g.node.Restorer.Uploads.AddTenant(r.PathValue("id"), r.PathValue("name"), path)
	})
	return respond(r, struct{}{}, err)
}

func (g *Gateway) renewRestore(r *request) error {
	return respond(r, struct{}{}, g.node.Restorer.Uploads.Renew(r.PathValue("id")))
}

func (g *Gateway) abandonRestore(r *request) error {
	return respond(r, struct{}{}, g.node.Restorer.Uploads.Abandon(r.Context(), r.PathValue("id")))
}

func (g *Gateway) finishRestore(r *request) error {
	control := http.NewResponseController(r.w)
	_, _ = control.SetReadDeadline(time.Time{}), control.SetWriteDeadline(time.Time{})
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(g.draining, cancel)()
	return respond(r, struct{}{}, g.node.Restorer.Finish(ctx, r.PathValue("id")))
}
