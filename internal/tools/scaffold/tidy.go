package scaffold

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// tidy has Go work out which modules the app in root needs, starting from files, and writes the result.
// A failure is only reported to log, since the go.mod that is there already builds.
func tidy(ctx context.Context, root string, files moduleFiles, log io.Writer) {
	fmt.Fprintln(log, "running go mod tidy, which may download modules")
	if err := tidyAside(ctx, root, files); err != nil {
		fmt.Fprintf(log, "go.mod lists more modules than the app needs. Run `go mod tidy` later, as it has failed: %v\n", err)
	}
}

// tidyAside keeps Go off the app's own files, which it would leave half changed on a failure, and with LF.
func tidyAside(ctx context.Context, root string, files moduleFiles) error {
	scratch, err := os.MkdirTemp("", "actord-tidy-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := files.write(scratch); err != nil {
		return err
	}
	command := exec.CommandContext(ctx, "go", "mod", "tidy", "-modfile", filepath.Join(scratch, "go.mod"))
	command.Dir, command.Env = root, append(os.Environ(), "GOWORK=off")
	if output, err := command.CombinedOutput(); err != nil {
		// The reason comes last, after a line for each download.
		lines := bytes.Split(bytes.TrimSpace(output), []byte("\n"))
		return fmt.Errorf("%w %s", err, bytes.TrimSpace(lines[len(lines)-1]))
	}
	tidied, err := readModuleFiles(scratch)
	if err != nil {
		return err
	}
	// Until go.mod has shrunk, it needs all of the checksums.
	if err := replaceText(filepath.Join(root, "go.mod"), tidied.mod); err != nil {
		return err
	}
	return replaceText(filepath.Join(root, "go.sum"), tidied.sum)
}
