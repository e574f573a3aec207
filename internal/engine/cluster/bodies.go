package cluster

import (
	"errors"
	"math"
	"slices"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/s2"

	"github.com/actord/actord/internal/storage/store"
)

// maxCommitBytes bounds what a record can make a node allocate.
const maxCommitBytes = 1 << 30

// decodeBatches reads the joined bodies of a commit's records.
func decodeBatches(format int, body []byte) ([]*store.Batch, error) {
	if format == 1 {
		return decodeFormat1(body)
	}
	return store.Commit(body).Batches()
}

var format1Decoding, _ = cbor.DecOptions{
	ByteStringToString: cbor.ByteStringToStringAllowed, MaxArrayElements: math.MaxInt32,
	FieldNameMatching: cbor.FieldNameMatchingCaseSensitive, ExtraReturnErrors: cbor.ExtraDecErrorUnknownField,
}.DecMode()

// decodeFormat1 reads batches as compressed CBOR.
func decodeFormat1(body []byte) (batches []*store.Batch, err error) {
	if size, _ := s2.DecodedLen(body); size > maxCommitBytes {
		return nil, errors.New("a turn in the log is too large")
	}
	plain, err := s2.Decode(nil, body)
	if err == nil {
		err = format1Decoding.Unmarshal(plain, &batches)
	}
	if err == nil && slices.ContainsFunc(batches, hasNilWrite) {
		return nil, errors.New("a write in the turn is null")
	}
	return batches, err
}

// hasNilWrite finds a batch whose replay would panic, on each node that acquired the tenant.
func hasNilWrite(b *store.Batch) bool {
	return b == nil || slices.Contains(b.Done, nil) || slices.Contains(b.Tasks, nil) || slices.Contains(b.Instances, nil) || slices.Contains(b.Letters, nil)
}
