package node

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"slices"
)

// Admin says which token is the admin's, and which were before it. It holds
// tokens that the operator keeps secret only as their keys.
type Admin struct {
	// Secret is random, and part of every key.
	Secret []byte `json:"secret"`
	// Key is that of the admin token, or empty before there is one. It signs
	// minted tokens, so a new admin token revokes them all.
	Key []byte `json:"key"`
	// Token is the admin token if the server keeps it in a file for the operator.
	Token    string   `json:"token,omitzero"`
	Replaced [][]byte `json:"replaced,omitzero"`
}

// ErrReplacedToken refuses to make an earlier admin token valid again.
var ErrReplacedToken = errors.New("this admin token was replaced, and never works again; set ACTORD_ADMIN_TOKEN to the present one, or to a new one")

// NewAdmin returns an Admin whose first token is token.
func NewAdmin(secret []byte, token string) Admin {
	admin, _ := Admin{Secret: secret}.With(token) // nothing was replaced yet
	return admin
}

// KeyOf hashes a token. Without the secret, the hash says nothing about it.
func (a Admin) KeyOf(token string) [sha256.Size]byte {
	return sha256.Sum256(append(append(make([]byte, 0, 512), a.Secret...), token...))
}

// WasReplaced reports whether token is an earlier admin token.
func (a Admin) WasReplaced(token string) bool {
	key := a.KeyOf(token)
	return slices.ContainsFunc(a.Replaced, func(old []byte) bool { return bytes.Equal(old, key[:]) })
}

// With makes token the admin's, in the place of any other.
func (a Admin) With(token string) (Admin, error) {
	key := a.KeyOf(token)
	switch {
	case bytes.Equal(key[:], a.Key):
		return a, nil
	case a.WasReplaced(token):
		return a, ErrReplacedToken
	case len(a.Key) > 0:
		a.Replaced = append(slices.Clone(a.Replaced), a.Key)
	}
	a.Key, a.Token = key[:], ""
	return a, nil
}

// WithStored is With for a token that the server keeps in a file.
func (a Admin) WithStored(token string) (Admin, error) {
	a, err := a.With(token)
	if err == nil {
		a.Token = token
	}
	return a, err
}
