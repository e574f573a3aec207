package scaffold

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
	"golang.org/x/mod/modfile"
)

// moduleFiles is a go.mod with its go.sum.
type moduleFiles struct{ mod, sum []byte }

func readModuleFiles(dir string) (files moduleFiles, err error) {
	if files.mod, err = os.ReadFile(filepath.Join(dir, "go.mod")); err != nil {
		return files, err
	}
	if files.sum, err = os.ReadFile(filepath.Join(dir, "go.sum")); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return files, err
}

// write replaces each file in one step, and keeps the kind of line ends that it has.
// The go.sum is first, so that no requirement is ever without its checksum.
func (f moduleFiles) write(dir string) error {
	if err := replaceText(filepath.Join(dir, "go.sum"), f.sum); err != nil {
		return err
	}
	return replaceText(filepath.Join(dir, "go.mod"), f.mod)
}

func replaceText(path string, text []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, _ := os.ReadFile(path) // a new file gets LF
	if text = withLF(text); bytes.Contains(old, []byte("\r\n")) {
		text = bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))
	}
	if bytes.Equal(old, text) {
		return nil
	}
	return renameio.WriteFile(path, text, 0o644)
}

// moduleRoot returns the folder of the Go module that dir is in.
func moduleRoot(dir string) (string, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("%s is not a folder", dir)
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	root := absolute
	for ; !exists(filepath.Join(root, "go.mod")); root = filepath.Dir(root) {
		if root == filepath.Dir(root) {
			return "", fmt.Errorf("%s is not an actord app: there is no go.mod in it or above it. `actord init` writes a new app", absolute)
		}
	}
	return root, nil
}

// appModule is the Go module of an app, as an upgrade finds it.
type appModule struct {
	root  string
	files moduleFiles
	// required is the version of actord that go.mod names, and replacement the folder that stands in for it, if any.
	required, replacement string
}

func readAppModule(root string) (*appModule, error) {
	files, err := readModuleFiles(root)
	if err != nil {
		return nil, err
	}
	name := filepath.Join(root, "go.mod")
	parsed, err := modfile.Parse(name, withLF(files.mod), nil)
	if err != nil {
		return nil, err
	}
	if modfile.ModulePath(files.mod) == modulePath {
		return nil, fmt.Errorf("%s is actord's own source, not an actord app; give the app's folder", root)
	}
	at := slices.IndexFunc(parsed.Require, func(r *modfile.Require) bool { return r.Mod.Path == modulePath })
	if at < 0 {
		return nil, fmt.Errorf("%s is not an actord app: its go.mod does not require %s", root, modulePath)
	}
	app := &appModule{root: root, files: files, required: parsed.Require[at].Mod.Version}
	for _, replace := range parsed.Replace {
		if replace.Old.Path != modulePath || replace.Old.Version != "" && replace.Old.Version != app.required {
			continue
		}
		if replace.New.Version != "" {
			return nil, fmt.Errorf("%s replaces actord with %s; to upgrade, remove that replace line", name, replace.New)
		}
		app.replacement = replace.New.Path
	}
	return app, nil
}

// copy returns what the replacement holds or, without one, what is in the usual place.
func (a *appModule) copy() (oldCopy, error) {
	switch {
	case a.replacement == "":
		return readCopy(filepath.Join(a.root, copyDir))
	case filepath.IsAbs(a.replacement):
		return readCopy(filepath.Clean(a.replacement))
	default:
		return readCopy(filepath.Join(a.root, a.replacement))
	}
}
