// Package scaffold writes a new app, and keeps an app's actord up to date.
//
// An app requires a published release like any other module. Of a release that
// nobody can download, it gets a copy with only the packages that it needs.
package scaffold

import (
	"bytes"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/actord/actord/app"
)

// assertions is the library that a new app's test imports.
const assertions = "github.com/stretchr/testify"

//go:embed template/*.txt
var template embed.FS

var notInName = regexp.MustCompile(`[^a-z0-9_]+`)

// New writes an app that depends on the release into dir, and returns its name. It replaces no file.
func New(ctx context.Context, dir string, release Release, log io.Writer) (name string, err error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return "", fmt.Errorf("%s is a file; give a new or empty folder", dir)
	}
	name = strings.Trim(notInName.ReplaceAllString(strings.ToLower(filepath.Base(absolute)), "-"), "-_")
	if name = name[:min(len(name), app.MaxNameBytes)]; name == "" {
		name = "app"
	}
	files, err := appFiles(name, release)
	if err != nil {
		return "", err
	}
	taken := files.paths()
	if !release.published() {
		taken = append(taken, copyDir)
	}
	for _, path := range taken {
		if _, err := os.Lstat(filepath.Join(dir, path)); !errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("%s is in the way; give a new or empty folder", filepath.Join(dir, path))
		}
	}
	if err := files.write(dir); err != nil {
		return "", err
	}
	// Starting from all of actord's requirements keeps each at the version that actord is tested with.
	tidy(ctx, absolute, moduleFiles{mod: files["go.mod"], sum: files["go.sum"]}, log)
	return name, nil
}

func appFiles(name string, release Release) (tree, error) {
	// The domain keeps an app named "log" or "time" from clashing with the standard library.
	module, err := release.requiredBy(moduleFiles{mod: []byte("module example.com/" + name)}, "")
	if err != nil {
		return nil, err
	}
	if module, err = release.completed(module); err != nil {
		return nil, err
	}
	files := tree{".gitignore": []byte("actord-data/\n*.wasm\n"), "go.mod": module.mod, "go.sum": module.sum}
	templates, _ := template.ReadDir("template")
	for _, entry := range templates {
		content, _ := template.ReadFile("template/" + entry.Name())
		files[strings.TrimSuffix(entry.Name(), ".txt")] = bytes.ReplaceAll(content, []byte("APP_NAME"), []byte(name))
	}
	if release.published() {
		return files, nil
	}
	copied, err := release.copyFor(nil)
	for path, content := range copied {
		files[copyDir+"/"+path] = content
	}
	return files, err
}
