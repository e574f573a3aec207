package node

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"slices"

	"github.com/actord/actord/app"
)

// The prefixes of a webhook's secret.
const (
	sharedPrefix    = "whsec_"
	publicPrefix    = "whpk_"
	publicHexPrefix = "ed25519:"
)

// minDecodedBytes keeps a secret that merely looks like base64 from also standing for a short key.
const minDecodedBytes = 12

var hashes = map[string]func() hash.Hash{"sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}

// hookKeys are what a webhook's secret stands for. It is never both kinds, since
// anybody could make an HMAC under a public key.
type hookKeys struct {
	shared [][]byte
	public ed25519.PublicKey
}

// CheckHookSecret refuses a secret that could verify nothing.
func CheckHookSecret(secret []byte) error {
	_, err := parseHookKeys(secret)
	return err
}

// HasKeyPrefix reports whether a webhook's secret says itself how it is encoded.
func HasKeyPrefix(secret []byte) bool {
	return slices.ContainsFunc([]string{sharedPrefix, publicPrefix, publicHexPrefix}, func(prefix string) bool { return bytes.HasPrefix(secret, []byte(prefix)) })
}

func parseHookKeys(secret []byte) (keys hookKeys, err error) {
	if text, ok := bytes.CutPrefix(secret, []byte(publicPrefix)); ok {
		return publicKey(decodeBase64(text))
	}
	if text, ok := bytes.CutPrefix(secret, []byte(publicHexPrefix)); ok {
		return publicKey(hex.AppendDecode(nil, text))
	}
	text, prefixed := bytes.CutPrefix(secret, []byte(sharedPrefix))
	if len(text) == 0 {
		return keys, errors.New("it is empty")
	}
	// Stripe signs with the whole text, and Standard Webhooks with what follows the prefix, decoded.
	keys.shared = [][]byte{secret}
	if decoded, err := decodeBase64(text); prefixed && err == nil && len(decoded) >= minDecodedBytes {
		keys.shared = append(keys.shared, decoded)
	}
	return keys, nil
}

func decodeBase64(text []byte) ([]byte, error) {
	return base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(text, "="))
}

func publicKey(key []byte, err error) (hookKeys, error) {
	if err != nil || len(key) != ed25519.PublicKeySize {
		return hookKeys{}, fmt.Errorf("an ed25519 public key has 32 bytes, in base64 after %q or in hex after %q", publicPrefix, publicHexPrefix)
	}
	return hookKeys{public: key}, nil
}

func (k hookKeys) verify(s *app.Signature) error {
	var good bool
	switch {
	case s.Hash == app.Ed25519 && k.public == nil:
		return app.Errorf(app.Unauthorized, "an ed25519 signature needs a secret that starts with %s or %s", publicPrefix, publicHexPrefix)
	case s.Hash == app.Ed25519:
		good = ed25519.Verify(k.public, s.Signed, s.MAC)
	case hashes[s.Hash] == nil:
		return app.Errorf(app.HandlerFailed, "%.20q is not sha1, sha256, sha512 or ed25519", s.Hash)
	default:
		good = slices.ContainsFunc(k.shared, func(key []byte) bool {
			mac := hmac.New(hashes[s.Hash], key)
			mac.Write(s.Signed)
			return hmac.Equal(mac.Sum(nil), s.MAC)
		})
	}
	if !good {
		return errBadSignature
	}
	return nil
}
