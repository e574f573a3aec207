package scaffold

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// smallRelease has a few tiny packages, and more if given.
func smallRelease(version string, more map[string]string) Release {
	source := fstest.MapFS{}
	for _, files := range []map[string]string{{
		"go.mod":           "module " + modulePath + "\ngo 1.27.0\n",
		"go.sum":           "",
		"LICENSE":          "the licence\n",
		"sdk/sdk.go":       "package sdk\n",
		"server/server.go": "package server\n",
	}, more} {
		for name, text := range files {
			source[name] = &fstest.MapFile{Data: []byte(text)}
		}
	}
	return Release{version: version, source: source}
}

func TestACopyHoldsWhatImportsAndEmbedsLeadTo(t *testing.T) {
	files, err := smallRelease("v1.0.0", map[string]string{
		"go.mod":                    "module " + modulePath + "\ngo 1.27.0\nrequire (\na.test/x v1.0.0\na.test/x/y v1.1.0\na.test/z v1.0.0\n)\n",
		"sdk/a.go":                  "package sdk",
		"sdk/a_test.go":             `package sdk; import _ "a.test/z"`,
		"sdk/a_darwin.go":           `package sdk; import _ "` + modulePath + `/internal/engine"`,
		"sdk/extra/extra.go":        "package extra",
		"sdk/testdata/p/p.go":       "package p",
		"internal/unused/unused.go": "package unused",
		"internal/engine/a.go":      "package engine\nimport _ \"a.test/x/y/p\"\n//go:embed web \"a b.*\"\nvar f FS",
		"internal/engine/engine.go": "//go:build !tag\n\npackage engine",
		"internal/engine/web/x/y":   "",
		"internal/engine/a b.sql":   "",
		"internal/engine/notes.txt": "",
	}).copyFor(nil)
	require.NoError(t, err)
	assert.Equal(t, []string{
		".gitattributes", "LICENSE", "README.md", "go.mod",
		"internal/engine/a b.sql", "internal/engine/engine.go", "internal/engine/only-engine.go", "internal/engine/web/x/y",
		"sdk/a_darwin.go", "sdk/extra/extra.go", "sdk/sdk.go",
	}, files.paths())
	assert.Contains(t, string(files["internal/engine/only-engine.go"]), "//go:build !tag\n")
	assert.Equal(t, "module "+modulePath+"\n\ngo 1.27.0\n\nrequire a.test/x/y v1.1.0\n", string(files["go.mod"]))
	assert.Empty(t, editedFiles(files))
}

func TestJoinedFilesKeepTheirMeaning(t *testing.T) {
	source := smallRelease("", map[string]string{
		"p/a.go": `package p

import "crypto/rand"

// A is documented.
var A, rand2 = rand.Text(), "// text" // and remarked on
`,
		"p/b.go": `// Package p is documented.
package p

import "math/rand/v2"

// b is too.
//
//go:noinline
func b() int {
	// The variable hides the import.
	rand := rand.New(nil)
	return rand.Int()
}
`,
	}).source
	pkg, err := readPackage(source, "p")
	require.NoError(t, err)
	bare, err := merge(pkg.files, false)
	require.NoError(t, err)
	assert.Equal(t, generated+`package p

import (
	"crypto/rand"
	rand3 "math/rand/v2"
)

// From a.go.

var A, rand2 = rand.Text(), "// text"

// From b.go.

//go:noinline
func b() int {
	rand := rand3.New(nil)
	return rand.Int()
}
`, string(bare))

	full, err := merge(pkg.files, true)
	require.NoError(t, err)
	assert.Contains(t, string(full), "\n\n// Package p is documented.\npackage p\n")
	assert.Contains(t, string(full), "// A is documented.\nvar A")
}

func TestAPackageThatIsNotEmbeddedIsNamed(t *testing.T) {
	_, err := smallRelease("", nil).copyFor([]string{"missing"})
	assert.ErrorContains(t, err, "actord/missing is imported")
}
