package node_test

import (
	"encoding/hex"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/actord/actord/internal/engine/node"
)

// Tenants have stored it, and a change would let old lines be imported twice.
func TestALinesFingerprintNeverChanges(t *testing.T) {
	message, key, err := node.ParseLine("acme", []byte(`{"aggregate":"wallet","id":"a","command":"deposit","payload":{"b":1.0,"a":"\u00e9"},"key":"k"}`))
	require.NoError(t, err)
	sum := node.Fingerprint(message, key)
	assert.Equal(t, "3ed666d5ddf22610", hex.EncodeToString(sum[:]))
}
