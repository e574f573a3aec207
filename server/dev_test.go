package server_test

import (
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actord/actord/app"
	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/internal/testkit/rig"
	"github.com/actord/actord/internal/testkit/slow"
	"github.com/actord/actord/sdk"
	"github.com/actord/actord/server"
)

func devConfig(t *testing.T) server.Config {
	t.Helper()
	config := server.DefaultConfig()
	config.DataDir, config.CacheDir, config.Dev, config.Log = t.TempDir(), rig.CacheDir(t), true, slog.New(slog.DiscardHandler)
	return config
}

func openAndClose(t *testing.T, config server.Config) error {
	t.Helper()
	s, err := server.Open(t.Context(), config)
	if err == nil {
		s.Close(t.Context())
	}
	return err
}

func TestDevNeverOpensAFolderThatServeHasUsed(t *testing.T) {
	for _, token := range []string{"", "given"} {
		dev := devConfig(t)
		serve := dev
		serve.Dev, serve.AdminToken = false, token
		require.NoError(t, openAndClose(t, dev))
		require.NoError(t, openAndClose(t, dev), "its own folder")
		require.NoError(t, openAndClose(t, serve))
		require.ErrorContains(t, openAndClose(t, dev), "may hold real data")
		require.ErrorContains(t, openAndClose(t, dev), "may hold real data", "a refusal changes nothing")
		require.NoError(t, os.WriteFile(filepath.Join(dev.DataDir, "dev"), nil, 0o600))
		require.NoError(t, openAndClose(t, dev), "when the operator says so")
	}
}

func TestDevForcesAwayNoStoredDataUnasked(t *testing.T) {
	slow.Test(t)
	config := devConfig(t)
	bank := [][]byte{rig.File(t, Path("examples/bank"))}
	// emptied has the bank's name, and none of its aggregates.
	emptied := config
	emptied.Native, config.WASM = []app.Module{sdk.NewModule("bank")}, bank
	require.NoError(t, openAndClose(t, config))
	require.NoError(t, openAndClose(t, emptied), "nothing is stored yet")

	s, err := server.Open(t.Context(), config)
	require.NoError(t, err)
	answer := httptest.NewRecorder()
	s.Handler().ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), "POST", "http://localhost/v1/tenants/t/aggregates/wallet/a/deposit", strings.NewReader(`{"amount":1000}`)))
	s.Close(t.Context())
	require.Equal(t, 200, answer.Code, answer.Body)
	Fails(t, openAndClose(t, emptied), app.Conflict, "wallet.Deposited", "--force")
	emptied.Force = true
	require.NoError(t, openAndClose(t, emptied))
}
