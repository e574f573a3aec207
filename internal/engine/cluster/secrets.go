package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json/v2"
	"errors"

	"github.com/actord/actord/internal/engine/node"
)

const secretsKey = "secrets"

// Secrets are what all nodes share, so that each takes the others' tokens.
type Secrets struct {
	// ID tells this cluster from others.
	ID    string     `json:"id"`
	Admin node.Admin `json:"admin"`
}

func parseSecrets(text []byte) (Secrets, error) {
	var stored struct {
		Secrets
		// Format 1 has these in the place of Admin.
		Signing    []byte `json:"signing"`
		AdminToken string `json:"admin_token"`
	}
	err := json.Unmarshal(text, &stored)
	if err == nil && stored.Signing != nil {
		if stored.Admin.Secret = stored.Signing; stored.AdminToken != "" {
			stored.Admin, err = stored.Admin.WithStored(stored.AdminToken)
		}
	}
	return stored.Secrets, err
}

// sharedSecrets is this node's copy of the cluster's Secrets.
type sharedSecrets struct {
	*env
	settings *bucket
	// Secrets are set once Join has succeeded.
	Secrets Secrets
}

// shareSecrets reads the cluster's secrets. A new cluster first gets an id, and own as its admin.
func (s *sharedSecrets) shareSecrets(own node.Admin) error {
	text, err := json.Marshal(Secrets{rand.Text(), own})
	if err != nil {
		return err
	}
	_, _ = s.settings.Create(s.ctx, secretsKey, text) // fails unless this is the first node
	_, err = s.readSecrets()
	return err
}

func (s *sharedSecrets) readSecrets() (revision uint64, err error) {
	entry, err := s.settings.Get(s.ctx, secretsKey)
	if err != nil {
		return 0, unavailable("give the cluster's secrets", err)
	}
	s.Secrets, err = parseSecrets(entry.Value())
	return entry.Revision(), err
}

// shareToken makes given, unless it is empty, the admin token of all nodes.
func (s *sharedSecrets) shareToken(given string) error {
	revision, err := s.readSecrets()
	switch {
	case err != nil:
		return err
	case given == "" && len(s.Secrets.Admin.Key) == 0:
		return errors.New("the cluster's nodes were given their admin token; set the same ACTORD_ADMIN_TOKEN here")
	case given == "":
		return nil
	}
	next := s.Secrets
	if next.Admin, err = next.Admin.With(given); err != nil || bytes.Equal(next.Admin.Key, s.Secrets.Admin.Key) {
		return err
	}
	text, err := json.Marshal(next)
	if err != nil {
		return err
	}
	if _, err := s.settings.Update(s.ctx, secretsKey, text, revision); err != nil {
		return unavailable("take the new admin token", err)
	}
	s.Secrets = next
	return nil
}

// FollowAdmin calls changed whenever another node has replaced the admin token, until ctx ends.
func (s *sharedSecrets) FollowAdmin(ctx context.Context, changed func(node.Admin)) {
	for known := s.Secrets.Admin; ctx.Err() == nil; pause(ctx, retryPause) {
		watcher, err := s.settings.Watch(ctx, secretsKey)
		if err != nil {
			continue
		}
		for update := range watcher.Updates() {
			if update == nil {
				continue
			}
			// A replica that lags may give an earlier value. The number of replaced tokens tells which is later.
			if next, err := parseSecrets(update.Value()); err == nil && len(next.Admin.Replaced) > len(known.Replaced) {
				known = next.Admin
				changed(known)
			}
		}
	}
}
