package build_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/tools/build"
)

func TestWhatIsNoPackageOfHandlersIsRefused(t *testing.T) {
	for dir, reason := range map[string]string{"missing": "is not a folder", "../../../docs": "no Go files", "../../codec": "main package"} {
		_, err := build.Module(t.Context(), dir)
		require.ErrorContains(t, err, reason)
	}
}
