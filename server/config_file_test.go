package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/actord/actord/internal/testkit/enginetest"
)

// everyKey has each table, and each kind of key.
const everyKey = `data = "données"
listen = "127.0.0.1:1"
drain_time = "3s"
tls_cert = "cert.pem"
tls_key = "key.pem"
allow_origins = ["https://shop.example"]
[limits]
body = "2MiB"
attempts = 8
[rates]
user = 5
[identity]
jwks = "https://id.example/keys"
issuer = "https://id.example"
audience = "shop"
tenant_claim = "org"
[hooks.payments]
secret = "A_SECRET"
base64 = true
[nats]
url = "nats://127.0.0.1:1"
publish = true
ingest_tenants = ["a"]
replicas = 1
snapshot_after = "1MiB"
[services.payments]
url = "http://127.0.0.1:1"
timeout = "5s"
headers = { X-Shop = "Café" }
secret_headers = { Authorization = "A_SECRET" }
`

func TestEveryTableReadsTheSameHoweverTheFileWasSaved(t *testing.T) {
	t.Setenv("A_SECRET", "c2VjcmV0")
	dir := t.TempDir()
	want, err := load(dir, everyKey)
	require.NoError(t, err)
	for form, saved := range Saved(everyKey) {
		config, err := load(dir, saved)
		require.NoError(t, err, form)
		require.Equal(t, want, config, form)
	}
}

func TestAConfigFileInAnotherEncodingIsRefusedAsSuch(t *testing.T) {
	t.Setenv("A_SECRET", "c2VjcmV0")
	for form, saved := range Missaved(everyKey) {
		_, err := load(t.TempDir(), saved)
		require.ErrorContains(t, err, "UTF-8", form)
	}
}

func TestAMisspeltKeyOrTableIsAnErrorThatNamesIt(t *testing.T) {
	t.Setenv("A_SECRET", "c2VjcmV0")
	dir := t.TempDir()
	refused := func(text string) {
		t.Helper()
		_, err := load(dir, text)
		require.ErrorContains(t, err, "unknown key", text)
		require.ErrorContains(t, err, "oops", text)
	}
	lines := strings.SplitAfter(everyKey, "\n")
	for i, line := range lines[:len(lines)-1] {
		name := strings.TrimPrefix(line, "[")
		refused(strings.Join(lines[:i], "") + strings.TrimSuffix(line, name) + "oops" + name + strings.Join(lines[i+1:], ""))
	}
	for _, table := range []string{"limits", "rates", "identity", "nats", "hooks.h", "services.s"} {
		for _, form := range []string{"%s.oops = 1", "%s = { oops = 1 }", "[%s.oops]", "[%s.oops]\nn = 1"} {
			refused(fmt.Sprintf(form, table))
		}
	}
	refused("[oops]")
}

func TestAValueOfTheWrongShapeIsNeverPassedOver(t *testing.T) {
	for _, text := range []string{
		"[limits.body]\nmax = 1", "[limits]\nbody = { max = 1 }", "[limits]\nbody = [1]", "[limits]\nbody = true", "[limits]\nbody = ''",
		"[drain_time]\nseconds = 1", "[[limits]]\nbody = 1", "limits = 1", "[services]\nurl = 'x'", "[hooks]\nsecret = 'X'",
		"[limits]\nbody = 1\nbody = 2", "[nats]\npublish = 'yes'", "[services.s.timeout]\nseconds = 1",
	} {
		_, err := load(t.TempDir(), text)
		require.ErrorContains(t, err, "actord.toml", text)
	}
}

func FuzzConfigFile(f *testing.F) {
	f.Add(everyKey)
	f.Add(Saved(everyKey)["utf16"])
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		config, err := load(dir, text)
		if l := config.Limits; err == nil {
			require.Positive(t, min(l.BodyBytes, l.StateBytes, l.Attempts, l.JSONDepth, int(l.CommandTime), int(l.Retry.FirstMillis)), "it took the limits %+v", l)
		}
	})
}
