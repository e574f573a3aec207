package node

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/v2"
	"fmt"
	"slices"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/internal/engine/catalog"
	"github.com/actord/actord/sqlitewriter"
)

// NativePrefix starts the hash of a module that is part of this program.
const NativePrefix = "native-"

// Code is a module that is ready to deploy.
type Code struct {
	*catalog.Module
	// file is nil for native code, which is not stored.
	file []byte
}

// Compile checks a WASM file and reads its manifest.
func (d *Deployer) Compile(ctx context.Context, file []byte) (Code, error) {
	hash := hashOf(file)
	if deployed := d.Catalog(); deployed != nil {
		if i := slices.IndexFunc(deployed.Modules, func(m *catalog.Module) bool { return m.Hash == hash }); i >= 0 {
			return Code{deployed.Modules[i], file}, nil
		}
	}
	compiled, err := d.host.Load(ctx, file)
	if err != nil {
		return Code{}, err
	}
	module, err := catalog.Describe(ctx, compiled, hash)
	return Code{module, file}, err
}

// Prepare readies handlers that are part of this program, and WASM files.
func (d *Deployer) Prepare(ctx context.Context, native []app.Module, files [][]byte) (codes []Code, err error) {
	for _, handlers := range native {
		// Native code has no hash that shows a change. A random one keeps it from using states that earlier code folded.
		module, err := catalog.Describe(ctx, handlers, NativePrefix+rand.Text())
		if err != nil {
			return nil, err
		}
		codes = append(codes, Code{Module: module})
	}
	for _, file := range files {
		code, err := d.Compile(ctx, file)
		if err != nil {
			return nil, err
		}
		codes = append(codes, code)
	}
	return codes, nil
}

func (d *Deployer) loadModules(ctx context.Context) error {
	var stored App
	err := d.db.Do(func(db *sqlitewriter.Writer) {
		for row := range db.Read(`SELECT app FROM node`).Rows() {
			db.Fail(json.Unmarshal(row.Bytes(), &stored))
		}
	})
	if err != nil {
		return err
	}
	deployed, _, err := d.load(ctx, stored)
	if err == nil {
		d.catalog.Store(deployed)
		d.app.Store(&stored)
	}
	return err
}

// load compiles an app's modules, and also returns their files by hash.
func (d *Deployer) load(ctx context.Context, a App) (*catalog.Catalog, map[string][]byte, error) {
	modules, files := slices.Clone(d.config.Native), map[string][]byte{}
	for _, module := range a.Modules {
		if !module.Active {
			continue
		}
		file, err := d.File(ctx, module.Hash)
		var code Code
		if err == nil {
			code, err = d.Compile(ctx, file)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("load the deployed module %s: %w", module.Name, err)
		}
		modules, files[module.Hash] = append(modules, code.Module), file
	}
	deployed, err := catalog.New(a.Revision, &d.config.Limits, modules)
	if err == nil {
		deployed.Retired, deployed.RetiredForms = a.Retired, a.RetiredForms
		deployed.SetHistories(a.Tables)
	}
	return deployed, files, err
}

// File returns the WASM file of a kept revision.
func (d *Deployer) File(ctx context.Context, hash string) (file []byte, err error) {
	err = d.db.Do(func(db *sqlitewriter.Writer) {
		for row := range db.Read(`SELECT wasm FROM code WHERE hash = ?`).Text(hash).Rows() {
			file = row.Bytes()
		}
	})
	if err == nil && file == nil && d.config.Cluster != nil {
		return d.config.Cluster.App.File(ctx, hash)
	}
	if err == nil && file != nil {
		err = checkCode(hash, file)
	}
	return file, err
}

func hashOf(file []byte) string {
	sum := sha256.Sum256(file)
	return hex.EncodeToString(sum[:16])
}

func checkCode(hash string, file []byte) error {
	if hashOf(file) != hash {
		return fmt.Errorf("the stored module %.12s is damaged; restore a backup into a new data folder", hash)
	}
	return nil
}

// Modules lists the deployed WASM modules or, for a name, its kept revisions, newest first.
func (d *Deployer) Modules(name string) (modules []client.Module, err error) {
	for _, module := range d.App().Modules {
		if module.Active {
			module.Manifest = manifestOf(d.Catalog().Modules, module.Name)
		}
		if module.Name == name || name == "" && module.Active {
			modules = append(modules, module)
		}
	}
	if name != "" && len(modules) == 0 {
		err = app.Errorf(app.NotFound, "no module %.80q was ever deployed", name)
	}
	return modules, err
}

func manifestOf(modules []*catalog.Module, name string) *app.Manifest {
	if i := slices.IndexFunc(modules, func(m *catalog.Module) bool { return m.Manifest.Name == name }); i >= 0 {
		return &modules[i].Manifest
	}
	return nil
}
