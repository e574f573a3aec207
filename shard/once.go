package shard

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json/jsontext"
	"strings"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/storage/store"
)

// Once asks that a call be applied once, and its reply remembered.
type Once struct {
	ID store.ID
	// Digest stands for the payload, which a repetition must share. If it is zero, any payload is a repetition.
	Digest store.ID
	// Window is how long a once record, with the reply, is kept for a call that wrote. If it is zero, the call
	// gets a receipt instead: that is kept for good, also for a refusal, and has no reply.
	Window time.Duration
}

// ForGood reports whether the call gets a receipt, as a send does. o may be nil.
func (o *Once) ForGood() bool { return o != nil && o.Window == 0 }

// Admits reports whether the call repeats one of its identity whose payload had that digest.
func (o *Once) Admits(digest store.ID) bool { return o.Digest == digest || o.Digest == store.ID{} }

// Identity hashes parts so that no two lists of them meet.
func Identity(parts ...string) store.ID {
	text := make([]byte, 0, 256)
	for _, part := range parts {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return store.ID(sum[:len(store.ID{})])
}

// KeyIdentity is the identity of a client's request that has an idempotency key.
func KeyIdentity(caller app.Caller, target app.Target, key string) store.ID {
	return Identity("key", string(caller.Role), caller.Subject, target.Tenant, target.Aggregate, target.ID, target.Name, key)
}

// Digest is the same for valid payloads that are the same as JSON.
func Digest(payload []byte) store.ID {
	canonical := jsontext.Value(bytes.Clone(payload))
	// Integers keep all their digits, which the standard form would round.
	_ = canonical.Canonicalize(jsontext.CanonicalizeRawInts(false))
	sum := sha256.Sum256(canonical)
	return store.ID(sum[:len(store.ID{})])
}

// Recall returns the result of an earlier arrival of the call, if there was one.
func (s *Shard) Recall(once *Once) (result Result, found bool) {
	if once == nil {
		return result, false
	}
	ledger := s.store.Once
	if once.ForGood() {
		ledger = s.store.Receipts
	}
	record := ledger.Find(once.ID, s.KeyTime())
	switch {
	case record == nil:
		return result, false
	case once.ForGood() && len(record.Reply) > 0:
		code, message, _ := strings.Cut(string(record.Reply), " ")
		result.Err = &app.Error{Code: app.Code(code), Message: message}
	case !once.Admits(record.Digest):
		result.Err = &app.Error{
			Code: app.KeyReused, FirstReply: record.Reply,
			Message: "the idempotency key was already used with a different payload",
		}
	default:
		result = Result{Reply: Reply{Encoded: record.Reply}, Replayed: true, Wrote: true}
	}
	return result, true
}

// Remember adds the call's record to batch, if its result is one to remember.
// A reply that it stores stays in result as JSON, so that it is encoded only once.
func (s *Shard) Remember(batch *store.Batch, once *Once, result *Result) {
	if once == nil {
		return
	}
	now := s.KeyTime()
	record := store.Record{ID: once.ID, Digest: once.Digest, Stored: now, Expires: store.Never}
	switch code := app.CodeOf(result.Err); {
	case once.Window > 0 && result.Wrote:
		record.Expires, record.Reply = now+once.Window.Microseconds(), result.Reply.JSON()
		result.Reply.Encoded = record.Reply
		batch.Once = append(batch.Once, record)
		s.saveKeyClock(batch)
	case once.Window > 0:
	case result.Err == nil:
		batch.Receipts = append(batch.Receipts, record)
	case code.Refusal():
		record.Reply = []byte(string(code) + " " + result.Err.Error())
		batch.Receipts = append(batch.Receipts, record)
	}
}
