package scaffold

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// copyDir is where an app keeps actord's source. It is a module of its own, so
// the app's `go test ./...` passes it by.
const copyDir = "third_party/actord"

var (
	// essential holds the top folders whose packages every app gets.
	essential = []string{"sdk", "apptest"}
	// documented holds the top folders whose packages apps may use. Only those keep their comments.
	documented = []string{"app", "apptest", "client", "sdk", "server"}
)

// offered reports whether the package in dir is under one of the top folders, and open to apps.
func offered(dir string, tops []string) bool {
	parts := strings.Split(dir, "/")
	return slices.Contains(tops, parts[0]) && !slices.Contains(parts, "internal") && !slices.Contains(parts, "testdata")
}

// copyFor returns the essential packages, those in the folders wanted, and all that they import.
func (r Release) copyFor(wanted []string) (tree, error) {
	pending, err := essentialPackages(r.source)
	if err != nil {
		return nil, err
	}
	pending = append(pending, wanted...)
	files, seen := tree{}, map[string]bool{}
	var foreign []string
	for ; len(pending) > 0; pending = pending[1:] {
		dir := pending[0]
		if seen[dir] {
			continue
		}
		seen[dir] = true
		pkg, err := readPackage(r.source, dir)
		if err != nil {
			return nil, err
		}
		if err := pkg.addTo(files, offered(dir, documented)); err != nil {
			return nil, fmt.Errorf("copy the package %s: %w", dir, err)
		}
		for _, imported := range pkg.imports() {
			if own, ok := strings.CutPrefix(imported, modulePath+"/"); ok {
				pending = append(pending, own)
			} else {
				foreign = append(foreign, imported)
			}
		}
	}
	if files["LICENSE"], err = fs.ReadFile(r.source, "LICENSE"); err != nil {
		return nil, err
	}
	if files["go.mod"], err = r.goModFor(foreign); err != nil {
		return nil, err
	}
	files[".gitattributes"] = []byte("* linguist-vendored linguist-generated\n")
	files[noteName] = noteFor(files, r.version)
	return files, nil
}

func essentialPackages(source fs.FS) (dirs []string, err error) {
	err = fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && isCode(entry) && offered(path.Dir(name), essential) {
			dirs = append(dirs, path.Dir(name))
		}
		return err
	})
	return dirs, err
}

// goModFor requires the modules that provide the imports. There is no go.sum beside it, as Go reads only the app's.
func (r Release) goModFor(imports []string) ([]byte, error) {
	own, err := r.goMod()
	if err != nil {
		return nil, err
	}
	providers := map[string]bool{}
	for _, imported := range imports {
		longest := ""
		for _, required := range own.Require {
			if module := required.Mod.Path; strings.HasPrefix(imported+"/", module+"/") && len(module) > len(longest) {
				longest = module
			}
		}
		providers[longest] = true
	}
	file, err := modfile.Parse("go.mod", fmt.Appendf(nil, "module %s\ngo %s\n", modulePath, own.Go.Version), nil)
	if err != nil {
		return nil, err
	}
	for _, required := range own.Require {
		if providers[required.Mod.Path] {
			file.AddNewRequire(required.Mod.Path, required.Mod.Version, false)
		}
	}
	return file.Format()
}
