package node

import (
	"bytes"
	"encoding/json/jsontext"

	"github.com/cespare/xxhash/v2"

	"github.com/actord/actord/app"
)

// Fingerprint is the same for lines of imports that mean the same, however their
// JSON is written. Tenants store it, so it must never change.
func Fingerprint(m app.Message, key *string) (sum [8]byte) {
	payload := jsontext.Value(bytes.Clone(m.Payload))
	if payload.Canonicalize(jsontext.CanonicalizeRawInts(false)) != nil {
		payload = jsontext.Value("{}") // which a line without a payload has
	}
	var hash xxhash.Digest
	hash.Reset()
	_, _ = hash.Write(payload)
	for _, part := range [...]*string{&m.Target.Aggregate, &m.Target.ID, &m.Target.Name, key} {
		if part != nil {
			_, _ = hash.WriteString("\x00")
			_, _ = hash.WriteString(*part)
		}
	}
	hash.Sum(sum[:0])
	return sum
}
