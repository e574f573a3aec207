package server_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/actord/actord/server"
)

func load(dir, text string) (server.Config, error) {
	config, path := server.DefaultConfig(), filepath.Join(dir, "actord.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return config, err
	}
	return config, config.Load(path)
}

func TestTheConfigFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	t.Setenv("PAYMENTS_KEY", "Bearer secret")
	const clean = `data = "state"

[limits]
command_time = "2s"
body = "2MiB"
state = 1000000
retry_attempts = 5

[services.payments]
url = "http://127.0.0.1:1/v1"
timeout = "5s"
max_calls = 8
headers = { X-Version = "2" }
secret_headers = { Authorization = "PAYMENTS_KEY" }
`
	dir, want := t.TempDir(), server.DefaultConfig()
	want.DataDir, want.Limits.CommandTime, want.Limits.Retry.Attempts = filepath.Join(dir, "state"), 2*time.Second, 5
	want.Limits.BodyBytes, want.Limits.StateBytes = 2<<20, 1_000_000
	want.Services["payments"] = server.Service{
		URL: "http://127.0.0.1:1/v1", Timeout: 5 * time.Second, MaxCalls: 8,
		Headers: map[string]string{"X-Version": "2", "Authorization": "Bearer secret"}, Secrets: []string{"Bearer secret"},
	}
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, saved := range []string{clean, "\uFEFF" + windows, utf16, strings.TrimSpace(clean)} {
		config, err := load(dir, saved)
		require.NoError(t, err)
		require.Equal(t, want, config, "the config")
	}
}

func TestABadConfigFileNamesTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"[limits]\ncomand_time = \"1s\"":                        "unknown key limits.comand_time",
		"[limits]\ncommand_time = 5":                            "not a duration",
		"[limits]\nbody = \"big\"":                              "not a size",
		"[limits]\nattempts = -1":                               "limits.attempts",
		"\nlisen = 'x'":                                         "actord.toml:2: unknown key lisen",
		"[limits]\nattempts = 0":                                "at least 1",
		"[limits]\nonce_window = \"9m\"":                        "at least 10m",
		"listen = ":                                             "actord.toml:1",
		"[services.p]\nsecret_headers = { A = \"UNSET_NAME\" }": "UNSET_NAME is not set",
	} {
		_, err := load(t.TempDir(), text)
		require.ErrorContains(t, err, cause)
	}
}
