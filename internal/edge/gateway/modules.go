package gateway

import (
	"bytes"
	"math"
	"net/http"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/edge/openapi"
)

func (g *Gateway) modules(r *request) error {
	modules, err := g.node.Deployer.Modules(r.PathValue("name"))
	return respondList(r, "modules", modules, err)
}

// changeModules serves a request that deploys or removes one module.
func changeModules(r *request, p *parameters, change func(client.DeployOptions) ([]client.Deployment, error)) error {
	options := client.DeployOptions{Force: p.flag("force"), DryRun: p.flag("dry_run")}
	if p.err != nil {
		return p.err
	}
	deployments, err := change(options)
	if err != nil {
		return err
	}
	return respond(r, deployments[0], nil)
}

func (g *Gateway) deploy(r *request) error {
	return changeModules(r, r.parameters("force", "dry_run"), func(options client.DeployOptions) ([]client.Deployment, error) {
		file, err := g.readBody(r, g.node.Config.Limits.ModuleBytes)
		if err != nil {
			return nil, err
		}
		code, err := g.node.Deployer.Compile(r.Context(), file)
		if err != nil {
			return nil, err
		}
		return g.node.Deployer.Deploy(r.Context(), options, code)
	})
}

func (g *Gateway) rollback(r *request) error {
	p := r.parameters("force", "dry_run", "to")
	revision := p.number("to", 0, 1, math.MaxInt64)
	return changeModules(r, p, func(options client.DeployOptions) ([]client.Deployment, error) {
		return g.node.Deployer.Rollback(r.Context(), options, r.PathValue("name"), revision)
	})
}

func (g *Gateway) removeModule(r *request) error {
	return changeModules(r, r.parameters("force", "dry_run"), func(options client.DeployOptions) ([]client.Deployment, error) {
		return g.node.Deployer.Remove(r.Context(), options, r.PathValue("name"))
	})
}

func (g *Gateway) openAPI(r *request) error {
	return respond(r, openapi.Describe(g.node.Catalog()), nil)
}

func (g *Gateway) moduleFile(r *request) error {
	active := g.node.Deployer.App().Active(r.PathValue("name"))
	if !active.Active {
		return app.Errorf(app.NotFound, "no module %.80q is deployed", r.PathValue("name"))
	}
	file, err := g.node.Deployer.File(r.Context(), active.Hash)
	if err == nil {
		r.w.Header().Set("Content-Type", "application/wasm")
		http.ServeContent(r.w, r.Request, "", time.Time{}, bytes.NewReader(file))
	}
	return err
}
