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
	command := exec.CommandContext(ctx, "go", "list", "-e", "-deps", "-f", editable, ".")
	command.Dir, command.Env = dir, environment()
	listed, _ := command.Output() // code that does not build has fewer
	folders := []string{dir}
	for line := range strings.Lines(string(listed)) {
		folders = append(folders, strings.TrimSpace(line))
	}
	return folders
}
