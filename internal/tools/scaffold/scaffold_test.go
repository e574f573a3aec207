package scaffold

import (
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/module"
	"golang.org/x/mod/sumdb/dirhash"
	"golang.org/x/mod/zip"

	"github.com/actord/actord"
	"github.com/actord/actord/internal/testkit/released"
)

var local = ReleaseOf(&debug.BuildInfo{})

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("this test runs the go command on a whole app")
	}
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir = dir
	output, err := command.CombinedOutput()
	require.NoError(t, err, "%s %s\n%s", program, args, output)
	return string(output)
}

// documentation has only the comments, as an import that got a number changes a declaration.
func documentation(t *testing.T, dir, pkg string) []string {
	t.Helper()
	comments := regexp.MustCompile(`(?m)^    .*`).FindAllString(run(t, dir, "go", "doc", "-all", modulePath+pkg), -1)
	require.NotEmpty(t, comments)
	return comments
}

// A new top folder that source.go does not embed fails here.
func TestEveryPackageForAppsCanBeCopied(t *testing.T) {
	small, err := local.copyFor(nil)
	require.NoError(t, err)
	assert.NotContains(t, small.paths(), "server/server.go")
	assert.NotContains(t, string(small["go.mod"]), "nats")

	whole, err := local.copyFor(documented)
	require.NoError(t, err)
	assert.Contains(t, whole.paths(), "internal/edge/console/web/index.html")
}

func TestANewAppIsTidyAndReadable(t *testing.T) {
	skipIfShort(t)
	dir := t.TempDir()
	_, err := New(t.Context(), dir, local, io.Discard)
	require.NoError(t, err)
	run(t, dir, "go", "mod", "tidy", "-diff")
	assert.NotContains(t, get(t, dir, "go.mod"), "nats")
	run(t, dir, "go", "vet", "./...")
	run(t, dir, "env", "GOOS=wasip1", "GOARCH=wasm", "go", "vet", "-tags=actord_slog", modulePath+"/sdk")
	for _, pkg := range []string{"/sdk", "/apptest"} {
		assert.Equal(t, documentation(t, ".", pkg), documentation(t, dir, pkg))
	}
}

func TestAnAppOfTheFirstReleaseIsUpgraded(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "app")
	run(t, ".", released.Binary(t), "init", dir)
	const edited = copyDir + "/sdk/module.go"
	original := get(t, dir, edited)
	put(t, dir, edited, original+"// mine\n")
	refused(t, dir, local, false, "may have been edited")
	put(t, dir, edited, original)

	assert.Contains(t, upgraded(t, dir, local), "in place of 0800c19: replaced the 267 files")
	run(t, dir, "go", "mod", "tidy", "-diff")
	run(t, dir, "go", "test", "-vet=off", "./...")

	put(t, dir, "host/main.go", `package main; import _ "`+modulePath+`/server"; func main() {}`)
	upgraded(t, dir, local)
	run(t, dir, "go", "list", "-deps", "./host")
}

// Go checks the checksums that New writes against those of the module that it downloads.
func TestAnAppOfAPublishedReleaseHasNoCopy(t *testing.T) {
	skipIfShort(t)
	source, proxy, dir := t.TempDir(), t.TempDir(), t.TempDir()
	require.NoError(t, os.CopyFS(source, actord.Source))
	goMod, err := fs.ReadFile(actord.Source, "go.mod")
	require.NoError(t, err)
	const version = "v1.2.3"
	var archive strings.Builder
	require.NoError(t, zip.CreateFromDir(&archive, module.Version{Path: modulePath, Version: version}, source))
	base := modulePath + "/@v/" + version
	put(t, proxy, base+".zip", archive.String())
	put(t, proxy, base+".mod", string(goMod))
	put(t, proxy, base+".info", `{"Version":"`+version+`"}`)
	sum, err := dirhash.HashZip(filepath.Join(proxy, base+".zip"), dirhash.Hash1)
	require.NoError(t, err)

	// The made-up version must stay out of the real module cache, which serves all other modules.
	cache := strings.TrimSpace(run(t, ".", "go", "env", "GOMODCACHE"))
	t.Setenv("GOPROXY", "file://"+proxy+",file://"+cache+"/cache/download")
	t.Setenv("GOMODCACHE", t.TempDir())
	t.Setenv("GOFLAGS", "-modcacherw")
	t.Setenv("GOSUMDB", "off")
	path := os.Getenv("PATH")
	t.Setenv("PATH", "") // tidying would unpack every dependency
	release := ReleaseOf(&debug.BuildInfo{Main: debug.Module{Path: modulePath, Version: version, Sum: sum}})
	_, err = New(t.Context(), dir, release, io.Discard)
	require.NoError(t, err)
	t.Setenv("PATH", path)

	assert.NoDirExists(t, filepath.Join(dir, "third_party"))
	assert.Contains(t, run(t, dir, "go", "list", "-deps", "-f", "{{.Module}}", "."), modulePath+" "+version+"\n")
}

func TestAFileIsNoFolderForAnApp(t *testing.T) {
	file := filepath.Join(t.TempDir(), "c.toml")
	require.NoError(t, os.WriteFile(file, nil, 0o600))
	_, err := New(t.Context(), file, local, io.Discard)
	require.EqualError(t, err, file+" is a file; give a new or empty folder")
}
