// Package scaffold writes a new app.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/actord/actord"
	"github.com/actord/actord/app"
)

// copyDir is where an app keeps actord's source. It is a module of its own, so
// the app's `go test ./...` passes it by.
const copyDir = "third_party/actord"

// assertions is the library that a new app's test imports.
const assertions = "github.com/stretchr/testify"

//go:embed template/*.txt
var template embed.FS

var notInName = regexp.MustCompile(`[^a-z0-9_]+`)

// New writes an app into dir, and returns its name. It replaces no file.
func New(dir string) (name string, err error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	name = strings.Trim(notInName.ReplaceAllString(strings.ToLower(filepath.Base(absolute)), "-"), "-_")
	if name = name[:min(len(name), app.MaxNameBytes)]; name == "" {
		name = "app"
	}
	files, err := appFiles(name)
	if err != nil {
		return "", err
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		if _, err := os.Lstat(filepath.Join(dir, path)); !errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("%s is in the way; give a new or empty folder", filepath.Join(dir, path))
		}
	}
	for path, content := range files {
		path = filepath.Join(dir, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return "", err
		}
		if err := os.WriteFile(path, content, 0o644); err != nil {
			return "", err
		}
	}
	return name, nil
}

func appFiles(name string) (map[string][]byte, error) {
	files := map[string][]byte{".gitignore": []byte("actord-data/\n*.wasm\n")}
	err := fs.WalkDir(actord.Source, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(path, "_test.go") && !strings.Contains(path, "testdata/") {
			files[copyDir+"/"+path], err = actord.Source.ReadFile(path)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	templates, _ := template.ReadDir("template")
	for _, entry := range templates {
		content, _ := template.ReadFile("template/" + entry.Name())
		files[strings.TrimSuffix(entry.Name(), ".txt")] = bytes.ReplaceAll(content, []byte("APP_NAME"), []byte(name))
	}
	files["go.sum"] = files[copyDir+"/go.sum"]
	files["go.mod"], err = goMod(name, files[copyDir+"/go.mod"])
	return files, err
}

// goMod lists actord's requirements as the app's own, so that it builds without `go mod tidy`.
func goMod(name string, own []byte) ([]byte, error) {
	product, err := modfile.Parse("go.mod", own, nil)
	if err != nil {
		return nil, err
	}
	var file modfile.File
	path := product.Module.Mod.Path
	// The domain keeps an app named "log" or "time" from clashing with the standard library.
	err = errors.Join(file.AddModuleStmt("example.com/"+name), file.AddGoStmt(product.Go.Version), file.AddReplace(path, "", "./"+copyDir, ""))
	file.AddNewRequire(path, "v0.0.0", false)
	for _, required := range product.Require {
		file.AddNewRequire(required.Mod.Path, required.Mod.Version, required.Mod.Path != assertions)
	}
	file.Cleanup()
	return modfile.Format(file.Syntax), err
}
