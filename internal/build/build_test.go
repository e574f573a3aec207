package build_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/build"
)

func TestHandlersThatWritePackageVariablesAreRefusedByLine(t *testing.T) {
	source, err := os.ReadFile("testdata/writes/main.go")
	require.NoError(t, err)
	var want []string
	for i, line := range strings.Split(string(source), "\n") {
		if strings.HasSuffix(line, "// refused") {
			want = append(want, fmt.Sprintf("main.go:%d:", i+1))
		}
	}
	_, err = build.Module(t.Context(), "testdata/writes")
	require.Equal(t, want, regexp.MustCompile(`main.go:\d+:`).FindAllString(fmt.Sprint(err), -1), "the lines")
	require.ErrorContains(t, err, "the package variable cache")
	require.ErrorContains(t, err, "InstancePerTenant")
}

func TestHandlersMayReadPackageVariables(t *testing.T) {
	_, err := build.Module(t.Context(), "testdata/reads")
	require.NoError(t, err)
}

func TestWhatIsNoPackageOfHandlersIsRefused(t *testing.T) {
	for dir, reason := range map[string]string{"testdata/missing": "is not a folder", "testdata": "no Go files", "../codec": "main package"} {
		_, err := build.Module(t.Context(), dir)
		require.ErrorContains(t, err, reason)
	}
}
