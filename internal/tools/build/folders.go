package build

import (
	"context"
	"os/exec"
	"strings"
)

// editable is a template for `go list` that prints the folders of the main module and of those replaced by a folder.
const editable = `{{with .Module}}{{if or .Main (and .Replace (not .Replace.Version))}}{{$.Dir}}{{end}}{{end}}`

// Folders lists dir and the folders of the packages that it imports and that its author can edit.
func Folders(ctx context.Context, dir string) []string {
	return append([]string{dir}, dependencies(ctx, dir, editable)...)
}

// dependencies returns the lines that a template of `go list` gives for the package in dir and all that it imports.
func dependencies(ctx context.Context, dir, template string) []string {
	command := exec.CommandContext(ctx, "go", "list", "-e", "-deps", "-f", template, ".")
	command.Dir, command.Env = dir, environment()
	listed, _ := command.Output() // code that does not build has fewer
	return strings.FieldsFunc(string(listed), func(r rune) bool { return r == '\n' })
}
