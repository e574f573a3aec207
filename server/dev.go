package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/node"
)

// devFile marks a data folder that only servers with Config.Dev have opened.
const devFile = "dev"

// markDevFolder keeps a server without tokens, and the code being tried on it, away from real data.
func (s *Server) markDevFolder() error {
	if _, err := os.Stat(s.path(devFile)); err == nil {
		return nil
	}
	if _, err := os.Stat(string(node.TenantsFolder(s.config.DataDir))); err == nil {
		return fmt.Errorf("the data folder %s may hold real data, since `actord serve` or an older release has used it, so `actord dev` "+
			"leaves it alone; pass another --data or, if its data can be lost, create the file %s", s.config.DataDir, s.path(devFile))
	}
	if err := os.MkdirAll(s.config.DataDir, 0o700); err != nil {
		return fmt.Errorf("create the data folder: %w", err)
	}
	return os.WriteFile(s.path(devFile), []byte("`actord dev` may open this folder. `actord serve` removes this file.\n"), 0o600)
}

func (s *Server) unmarkDevFolder() error {
	if err := os.Remove(s.path(devFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Redeploy deploys WASM files as Open does those of the config: they may remove
// handlers, but nothing that stored data needs unless Config.Force is set.
func (s *Server) Redeploy(ctx context.Context, files ...[]byte) ([]client.Deployment, error) {
	return s.redeploy(ctx, nil, files)
}

// handlerRemoval matches the removals, of handlers or their parts, that leave all events and states readable.
var handlerRemoval = regexp.MustCompile(
	`^(field \S+ of )?(the result of )?(command|operation|policy|query|read model|feed|room|webhook|trigger|deadline|timeout) `)

func (s *Server) redeploy(ctx context.Context, native []app.Module, files [][]byte) ([]client.Deployment, error) {
	codes, err := s.node.Deployer.Prepare(ctx, native, files)
	if err != nil {
		return nil, err
	}
	planned, err := s.node.Deployer.Deploy(ctx, client.DeployOptions{DryRun: true}, codes...)
	if err != nil {
		return nil, err
	}
	tenants, err := node.TenantsFolder(s.config.DataDir).Names()
	if err != nil {
		return nil, err
	}
	losesData := (len(tenants) > 0 || s.cluster != nil) && slices.ContainsFunc(planned, func(d client.Deployment) bool {
		return slices.ContainsFunc(d.Removed, func(removed string) bool { return !handlerRemoval.MatchString(removed) })
	})
	return s.node.Deployer.Deploy(ctx, client.DeployOptions{Force: s.config.Force || !losesData}, codes...)
}
