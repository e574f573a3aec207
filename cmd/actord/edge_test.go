package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	. "github.com/actord/actord/internal/testkit/enginetest"
)

func TestTLSComesFromFilesAndFollowsThem(t *testing.T) {
	t.Parallel()
	certificate, key := selfSigned(t)
	d := start(t, "serve", "--tls-cert", certificate, "--tls-key", key)
	require.Contains(t, d.greeting, "https://")
	d.URL = strings.Replace(d.URL, "http:", "https:", 1)
	trusted := func(file string) bool {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(text)
		d.HTTP = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
		status, _ := d.get("/v1/modules")
		return status == 200
	}
	renewed, renewedKey := selfSigned(t)
	require.Equal(t, []bool{true, false}, []bool{trusted(certificate), trusted(renewed)}, "before the renewal")
	require.NoError(t, errors.Join(os.Rename(renewedKey, key), os.Rename(renewed, certificate)))
	require.True(t, trusted(certificate), "after it")
	d.fails("--tls-key", "serve", "--data", t.TempDir(), "--tls-cert", certificate)
}

func TestSocketsMeetAcrossNodesAndPresenceSurvivesACrash(t *testing.T) {
	t.Parallel()
	f := newFleet(t, loneBroker(t, syncAlways).start()).grow(3)
	f.nodes[0].deploy("internal/testkit/fixture/guest")
	f.nodes[0].cli("run", "acme", "cell/a", "add", `{"n":1}`)
	owner := f.owner(f.nodes[0], "acme")
	entries := f.but(owner)
	enter := func(m *member, subject string, members int) *Socket {
		s := Dial(t, m.URL, "acme", strings.TrimSpace(m.cli("token", "--subject", subject, "--tenant", "acme", "--role", "user")))
		s.Send(`{"ref":1,"type":"join","name":"lobby","id":"hall"}`, `{"ref":2,"type":"subscribe","name":"notes"}`)
		require.Equal(t, members, strings.Count(s.Expect(`"self"`), `"info"`), "the members")
		s.Expect(`{"ref":2,"type":"reply"}`)
		return s
	}
	ann, bob := enter(entries[0], "ann", 1), enter(entries[1], "bob", 2)
	ann.Expect("joined", "bob")
	bob.Send(`{"ref":3,"type":"command","aggregate":"cell","id":"a","name":"user_note","payload":{"text":"ann:hello"}}`)
	ann.Expect(`"data":"hello"`)
	bob.Expect(`"version":2`)

	visitor := enter(entries[1], "cy", 3)
	ann.Expect("joined", "cy")
	require.NoError(t, visitor.CloseNow())
	ann.Expect("left", "cy")
	entries[1].lose()
	ann.Expect("left", "bob")
	owner.lose()
	ann.Expect(`"code":"unavailable"`)
	ann.Expect("StatusServiceRestart")
	enter(entries[0], "ann", 1).Expect(`"data":"hello"`)
	require.NoError(t, entries[0].stop(syscall.SIGTERM))
}
