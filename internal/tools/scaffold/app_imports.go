package scaffold

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// importedPackages returns the folders of actord's packages that the code under root imports.
func importedPackages(root string) (dirs []string, err error) {
	code := os.DirFS(root)
	err = fs.WalkDir(code, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil && name == ".":
			return err
		case err != nil:
			return fs.SkipDir // what cannot be read, such as a server's data, cannot be built either
		case entry.IsDir() && name != "." && isForeign(code, name):
			return fs.SkipDir
		case entry.IsDir() || path.Ext(name) != ".go":
			return nil
		}
		// Code that does not compile is no reason to refuse an upgrade.
		text, _ := fs.ReadFile(code, name)
		file, _ := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
		for _, spec := range file.Imports {
			if dir, ok := strings.CutPrefix(importPath(spec), modulePath+"/"); ok {
				dirs = append(dirs, dir)
			}
		}
		return nil
	})
	return dirs, err
}

// isForeign reports whether dir holds no code of the app's. Other modules count as the app's, as they may share its copy.
func isForeign(code fs.FS, dir string) bool {
	name := path.Base(dir)
	goMod, _ := fs.ReadFile(code, path.Join(dir, "go.mod"))
	return strings.ContainsAny(name[:1], "._") || slices.Contains([]string{"node_modules", "testdata", "vendor"}, name) ||
		modfile.ModulePath(goMod) == modulePath
}
