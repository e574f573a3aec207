// Package build turns a Go package of handlers into a WASM module.
package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// flags keep the module, and so its hash, the same wherever and whenever it is built.
var flags = []string{"-trimpath", "-buildvcs=false"}

func environment() []string {
	return append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0")
}

// Module builds the main package in dir.
func Module(ctx context.Context, dir string) ([]byte, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder of Go handlers", dir)
	}
	scratch, err := os.MkdirTemp("", "actord-build-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	out := filepath.Join(scratch, "module.wasm")
	arguments := slices.Concat([]string{"build"}, flags, []string{"-buildmode=c-shared", "-o", out})
	if slices.Contains(dependencies(ctx, dir, "{{.ImportPath}}"), "log/slog") {
		// The flag replaces the tags in GOFLAGS.
		tags := dependencies(ctx, dir, `{{if not .DepOnly}}{{join context.BuildTags "\n"}}{{end}}`)
		arguments = append(arguments, "-tags", strings.Join(append(tags, "actord_slog"), ","))
	}
	command := exec.CommandContext(ctx, "go", append(arguments, ".")...)
	command.Dir, command.Env = dir, environment()
	output, err := command.CombinedOutput()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("building handlers needs the go command on the PATH")
	case err != nil:
		return nil, fmt.Errorf("%s does not build: %w\n%s", dir, err, bytes.TrimSpace(output))
	}
	return os.ReadFile(out)
}

// Load builds path if it is a folder, and else reads it.
func Load(ctx context.Context, path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return Module(ctx, path)
	}
	return os.ReadFile(path)
}
