package scaffold

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	earlier = smallRelease("v1.0.0", map[string]string{"sdk/old/old.go": "package old"})
	later   = smallRelease("v1.1.0", map[string]string{"sdk/new.go": "package sdk\nconst New = 1"})
)

// smallApp writes an app with the earlier release. Without the go command nothing is tidied, which keeps a test quick.
func smallApp(t *testing.T) string {
	t.Helper()
	t.Setenv("PATH", "")
	dir := filepath.Join(t.TempDir(), "app")
	var log strings.Builder
	_, err := New(t.Context(), dir, earlier, &log)
	require.NoError(t, err)
	require.Contains(t, log.String(), "Run `go mod tidy` later")
	for _, name := range []string{"main.go", "main_test.go"} {
		put(t, dir, name, "package main")
	}
	return dir
}

func put(t *testing.T, dir, name, text string) {
	t.Helper()
	require.NoError(t, tree{name: []byte(text)}.write(dir))
}

func get(t *testing.T, dir, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	return string(text)
}

func snapshot(t *testing.T, dir string) tree {
	t.Helper()
	files, err := readTree(dir)
	require.NoError(t, err)
	return files
}

func upgraded(t *testing.T, dir string, release Release) string {
	t.Helper()
	report, err := Upgrade(t.Context(), dir, release, false, io.Discard)
	require.NoError(t, err)
	return report
}

func refused(t *testing.T, dir string, release Release, force bool, reason string) {
	t.Helper()
	before := snapshot(t, dir)
	_, err := Upgrade(t.Context(), dir, release, force, io.Discard)
	require.ErrorContains(t, err, reason)
	require.Equal(t, before, snapshot(t, dir))
}

func TestAnUpgradeReplacesTheCopyAndNothingElse(t *testing.T) {
	dir := smallApp(t)
	want := snapshot(t, dir)
	assert.Contains(t, upgraded(t, dir, earlier), "nothing to do")
	assert.Contains(t, upgraded(t, dir, later), "now has actord v1.1.0, in place of v1.0.0")
	assert.Contains(t, get(t, dir, copyDir+"/sdk/sdk.go"), "const New")
	assert.NoDirExists(t, filepath.Join(dir, copyDir, "sdk/old"))

	refused(t, dir, earlier, false, "later than this binary's v1.0.0")
	_, err := Upgrade(t.Context(), dir, earlier, true, io.Discard)
	require.NoError(t, err)
	assert.Equal(t, want, snapshot(t, dir))
}

func TestEditsInTheCopyAreLostOnlyByForce(t *testing.T) {
	for _, name := range []string{"sdk/sdk.go", "sdk/mine.go", noteName} {
		dir := smallApp(t)
		copied := filepath.Join(dir, copyDir)
		put(t, copied, name, string(snapshot(t, copied)[name])+"// mine\n")
		refused(t, dir, later, false, "edited or added:\n  "+name+"\nSave")
		_, err := Upgrade(t.Context(), dir, later, true, io.Discard)
		require.NoError(t, err)
		assert.Contains(t, upgraded(t, dir, later), "nothing to do")
	}

	dir := smallApp(t)
	require.NoError(t, os.Remove(filepath.Join(dir, copyDir, noteName)))
	refused(t, dir, later, false, "may have been edited")
}

func TestACheckoutWithCRLFIsNoEditAndKeepsItsLineEnds(t *testing.T) {
	dir := smallApp(t)
	put(t, dir, "go.mod", "// Mine.\n"+strings.Replace(get(t, dir, "go.mod"), "go 1.27.0", "go 1.26.0\ntoolchain go1.26.3", 1))
	for name, text := range snapshot(t, dir) {
		put(t, dir, name, strings.ReplaceAll(string(text), "\n", "\r\n"))
	}
	upgraded(t, dir, later)
	goMod := get(t, dir, "go.mod")
	assert.Contains(t, goMod, "// Mine.\r\n")
	assert.Contains(t, goMod, "go 1.27.0\r\n")
	assert.NotContains(t, goMod, "toolchain")
	assert.Equal(t, strings.Count(goMod, "\n"), strings.Count(goMod, "\r\n"))
}

func TestAnAppInASubfolderKeepsItsCopyWhereItIs(t *testing.T) {
	dir := smallApp(t)
	root := filepath.Dir(dir)
	put(t, root, "go.mod", strings.Replace(get(t, dir, "go.mod"), "./third_party", "./app/third_party", 1))
	require.NoError(t, os.Remove(filepath.Join(dir, "go.mod")))
	put(t, root, "host/main.go", `package main; import "`+modulePath+`/server"; does not compile`)
	put(t, root, "host/empty.go", "")

	upgraded(t, dir, later)
	assert.FileExists(t, filepath.Join(dir, copyDir, "server/server.go"), "another package of the module imports it")
	assert.NoDirExists(t, filepath.Join(root, "third_party"))
}

func TestAnUpgradeThatWasCutShortIsFinished(t *testing.T) {
	dir := smallApp(t)
	stage := filepath.Join(dir, "third_party/.actord-upgrade")
	put(t, stage, "new/half.go", "")
	require.NoError(t, os.Rename(filepath.Join(dir, copyDir), filepath.Join(stage, "old")))
	assert.Contains(t, upgraded(t, dir, later), "wrote 5 files")
	assert.NoDirExists(t, stage)
}

func TestAFailedSwapLeavesTheCopy(t *testing.T) {
	dir := smallApp(t)
	want, full := snapshot(t, dir), errors.New("the disk is full")
	require.ErrorIs(t, swap(filepath.Join(dir, copyDir), tree{"new.go": nil}, func() error { return full }), full)
	assert.Equal(t, want, snapshot(t, dir))
}

func TestUpgradesOfOneAppTakeTurns(t *testing.T) {
	dir := smallApp(t)
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	require.NoError(t, lock.Lock())
	defer lock.Close()
	refused(t, dir, later, false, "another upgrade")
}

func TestWhatIsNoAppIsRefused(t *testing.T) {
	const app = "module m\nrequire " + modulePath + " v0.0.0\n"
	for reason, files := range map[string]map[string]string{
		"there is no go.mod":              {},
		"does not require":                {"go.mod": "module m"},
		"actord's own source":             {"go.mod": "module " + modulePath},
		"go.mod:1":                        {"go.mod": "nonsense"},
		"with a.test/fork@v1.0.0":         {"go.mod": app + "replace " + modulePath + " => a.test/fork v1.0.0"},
		"fork is not a copy":              {"go.mod": app + "replace " + modulePath + " => ./fork", "fork/go.mod": "module " + modulePath},
		"actord is not a copy":            {"go.mod": app, copyDir + "/mine.txt": ""},
		"yet go.mod replaces actord with": {"go.mod": app + "replace " + modulePath + " => ./" + copyDir, copyDir + "/go.mod": "module " + modulePath, copyDir + "/.git": ""},
	} {
		dir := t.TempDir()
		for name, text := range files {
			put(t, dir, name, text)
		}
		refused(t, dir, later, true, reason)
	}
	_, err := Upgrade(t.Context(), filepath.Join(t.TempDir(), "missing"), later, false, io.Discard)
	assert.ErrorContains(t, err, "is not a folder")
}

func TestAnAppMovesToPublishedReleasesAndBack(t *testing.T) {
	dir := smallApp(t)
	for _, version := range []string{"v1.1.0", "v1.2.0"} {
		published := smallRelease(version, nil)
		published.sum = "h1:sum"
		upgraded(t, dir, published)
		assert.Contains(t, get(t, dir, "go.mod"), modulePath+" "+version)
		assert.NotContains(t, get(t, dir, "go.mod"), "replace")
		assert.Contains(t, get(t, dir, "go.sum"), version+" h1:sum\n")
		assert.NoDirExists(t, filepath.Join(dir, "third_party"))
		assert.Contains(t, upgraded(t, dir, published), "nothing to do")
	}
	assert.Contains(t, upgraded(t, dir, smallRelease("(devel)", nil)), "in place of v1.2.0: wrote 5 files")
	assert.Contains(t, get(t, dir, "go.mod"), "=> ./"+copyDir)
}

func TestOnlyADownloadedModuleIsPublished(t *testing.T) {
	published := func(main debug.Module) bool { return ReleaseOf(&debug.BuildInfo{Main: main}).published() }
	assert.True(t, published(debug.Module{Path: modulePath, Version: "v1.0.0", Sum: "h1:sum"}))
	assert.False(t, published(debug.Module{Path: modulePath, Version: "v1.0.0"}), "a checkout of a tag")
	assert.False(t, published(debug.Module{Path: modulePath, Version: "v0.0.0-20270108151133-e3953ae00000+dirty"}))
	assert.False(t, published(debug.Module{Path: modulePath, Version: "v1.0.0", Sum: "h1:sum", Replace: &debug.Module{}}))
	assert.False(t, published(debug.Module{}))
}
