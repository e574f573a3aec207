package actord_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// read returns the text of the files that match the patterns.
func read(t *testing.T, patterns ...string) (files map[string]string) {
	files = map[string]string{}
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			files[path] = string(text)
		}
	}
	return files
}

var (
	goBlock = regexp.MustCompile("(?s)```go\n(.*?)```")
	quoted  = regexp.MustCompile("(?s)```.*?```|`[^`]*`")
	comment = regexp.MustCompile(`(?m)^\s*// .*`)
)

func squeeze(code string) string {
	return strings.Join(strings.Fields(comment.ReplaceAllString(code, "")), " ")
}

// Go in the docs is quoted from packages that the tests compile.
func TestCodeInTheDocsIsCompiled(t *testing.T) {
	var compiled strings.Builder
	for _, code := range read(t, "examples/*/*.go", "internal/testkit/manual/*/*.go") {
		compiled.WriteString(squeeze(code))
	}
	blocks := 0
	for page, text := range read(t, "README.md", "docs/*.md") {
		for _, block := range goBlock.FindAllStringSubmatch(text, -1) {
			blocks++
			for part := range strings.SplitSeq(block[1], "\n\n") {
				// Contains would print all of the examples.
				found := strings.Contains(compiled.String(), squeeze(part))
				assert.True(t, found, "%s has code that is neither in examples nor in internal/testkit/manual:\n%s", page, part)
			}
		}
	}
	assert.NotZero(t, blocks, "found no code")
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	pages := read(t, "README.md", "docs/*.md")
	anchors := map[string]bool{}
	for page, text := range pages {
		for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(text, -1) {
			words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
			anchors[page+"#"+strings.ReplaceAll(words, " ", "-")] = true
		}
	}
	for page, text := range pages {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(#[\w-]+)?\)`).FindAllStringSubmatch(quoted.ReplaceAllString(text, ""), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			_, err := os.Stat(target)
			assert.True(t, err == nil && (link[2] == "" || anchors[target+link[2]]), "%s links to %s%s, which is not there", page, link[1], link[2])
		}
	}
}
