package scaffold

import (
	"fmt"
	"go/ast"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// importSet is the imports of files that become one. Those may give one name
// to different packages, as to crypto/rand and math/rand/v2.
type importSet struct {
	// paths holds what each name stands for.
	paths map[string]string
	// used holds every identifier in the files, so that a new name can avoid them.
	used  map[string]bool
	lines map[string]bool
}

func newImportSet(files []goFile) *importSet {
	s := &importSet{paths: map[string]string{}, used: map[string]bool{}, lines: map[string]bool{}}
	for _, file := range files {
		for node := range ast.Preorder(file.syntax) {
			if identifier, ok := node.(*ast.Ident); ok {
				s.used[identifier.Name] = true
			}
		}
	}
	return s
}

// add takes in the file's imports, and returns the edits for those that needed another name.
func (s *importSet) add(file goFile) (edits []edit) {
	for _, spec := range file.syntax.Imports {
		imported, name := importPath(spec), importName(spec)
		free := s.claim(name, imported)
		if free != name {
			edits = append(edits, renames(file, name, free)...)
		}
		if free == assumedName(imported) && spec.Name == nil {
			free = ""
		}
		s.lines[fmt.Sprintf("%s %q", free, imported)] = true
	}
	return edits
}

func (s *importSet) claim(name, imported string) string {
	if name == "_" || name == "." {
		return name
	}
	for free, n := name, 2; ; free, n = name+strconv.Itoa(n), n+1 {
		if s.paths[free] == imported || s.paths[free] == "" && (free == name || !s.used[free]) {
			s.paths[free] = imported
			return free
		}
	}
}

// String returns the import declaration.
func (s *importSet) String() string {
	if len(s.lines) == 0 {
		return ""
	}
	return "import (\n" + strings.Join(slices.Sorted(maps.Keys(s.lines)), "\n") + "\n)\n"
}

func renames(file goFile, from, to string) (edits []edit) {
	for node := range ast.Preorder(file.syntax) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			// The parser resolves a local name that hides the import. Before a dot, it is never wrong.
			if name, ok := selector.X.(*ast.Ident); ok && name.Name == from && name.Obj == nil {
				edits = append(edits, edit{file.offset(name.Pos()), file.offset(name.End()), to})
			}
		}
	}
	return edits
}

func importPath(spec *ast.ImportSpec) string { return strings.Trim(spec.Path.Value, "\"`") }

func importName(spec *ast.ImportSpec) string {
	if spec.Name != nil {
		return spec.Name.Name
	}
	return assumedName(importPath(spec))
}

var (
	majorVersion = regexp.MustCompile(`/v\d+$`)
	leadingWord  = regexp.MustCompile(`^\w*`)
)

// assumedName follows goimports, which writes a package's name into the import wherever this guess is wrong.
func assumedName(imported string) string {
	return leadingWord.FindString(strings.TrimPrefix(path.Base(majorVersion.ReplaceAllString(imported, "")), "go-"))
}
