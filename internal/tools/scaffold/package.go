package scaffold

import (
	"bytes"
	"errors"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// goPackage is one of actord's packages, without its tests.
type goPackage struct {
	source fs.FS
	dir    string
	files  []goFile
}

type goFile struct {
	name   string
	text   []byte
	syntax *ast.File
}

func isCode(entry fs.DirEntry) bool {
	name := entry.Name()
	return !entry.IsDir() && strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go")
}

func readPackage(source fs.FS, dir string) (*goPackage, error) {
	entries, err := fs.ReadDir(source, dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	pkg := &goPackage{source: source, dir: dir}
	for _, entry := range entries {
		if !isCode(entry) {
			continue
		}
		file := goFile{name: entry.Name()}
		if file.text, err = fs.ReadFile(source, path.Join(dir, file.name)); err != nil {
			return nil, err
		}
		file.text = withLF(file.text)
		if file.syntax, err = parser.ParseFile(token.NewFileSet(), path.Join(dir, file.name), file.text, parser.ParseComments); err != nil {
			return nil, err
		}
		pkg.files = append(pkg.files, file)
	}
	if len(pkg.files) == 0 {
		return nil, fmt.Errorf("%s/%s is imported, but is not in the source that this actord embeds", modulePath, dir)
	}
	return pkg, nil
}

// imports covers every system and build tag.
func (p *goPackage) imports() (paths []string) {
	for _, file := range p.files {
		for _, spec := range file.syntax.Imports {
			paths = append(paths, importPath(spec))
		}
	}
	return paths
}

// addTo adds the package as one Go file, beside the files that cannot join it and those that it embeds.
func (p *goPackage) addTo(files tree, keepComments bool) (err error) {
	joined := p.files[0].syntax.Name.Name + ".go"
	groups, assets := map[string][]goFile{}, []string{"*.s"}
	for _, file := range p.files {
		if file.standsAlone() {
			name := file.name
			if name == joined {
				name = "only-" + name
			}
			groups[name] = []goFile{file}
		} else {
			groups[joined] = append(groups[joined], file)
		}
		patterns, err := file.embeds()
		if err != nil {
			return err
		}
		assets = append(assets, patterns...)
	}
	for name, group := range groups {
		if files[path.Join(p.dir, name)], err = merge(group, keepComments); err != nil {
			return err
		}
	}
	for _, pattern := range assets {
		if err := p.addMatches(files, pattern); err != nil {
			return err
		}
	}
	return nil
}

func (p *goPackage) addMatches(files tree, pattern string) error {
	matches, err := fs.Glob(p.source, path.Join(p.dir, pattern))
	for _, match := range matches {
		err = errors.Join(err, fs.WalkDir(p.source, match, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				files[name], err = fs.ReadFile(p.source, name)
			}
			return err
		}))
	}
	return err
}

// standsAlone reports whether the file has a build constraint, in its name or its text, or a dot import.
func (f goFile) standsAlone() bool {
	nowhere := build.Context{GOOS: "none", GOARCH: "none", OpenFile: func(string) (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(f.text)), nil
	}}
	everywhere, _ := nowhere.MatchFile(".", f.name)
	return !everywhere || f.constraint() != "" ||
		slices.ContainsFunc(f.syntax.Imports, func(spec *ast.ImportSpec) bool { return importName(spec) == "." })
}

// constraint returns the file's go:build line, if it has one.
func (f goFile) constraint() string {
	for _, comment := range f.comments() {
		if comment.Pos() < f.syntax.Package && strings.HasPrefix(comment.Text, "//go:build ") {
			return comment.Text
		}
	}
	return ""
}

func (f goFile) embeds() (patterns []string, err error) {
	for _, comment := range f.comments() {
		if directive, ok := ast.ParseDirective(comment.Slash, comment.Text); ok && directive.Tool == "go" && directive.Name == "embed" {
			arguments, err := directive.ParseArgs()
			if err != nil {
				return nil, err
			}
			for _, argument := range arguments {
				patterns = append(patterns, strings.TrimPrefix(argument.Arg, "all:"))
			}
		}
	}
	return patterns, nil
}

func (f goFile) comments() (all []*ast.Comment) {
	for _, group := range f.syntax.Comments {
		all = append(all, group.List...)
	}
	return all
}

func (f goFile) offset(at token.Pos) int { return int(at - f.syntax.FileStart) }
