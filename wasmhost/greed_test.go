package wasmhost_test

import (
	"testing"

	"github.com/actord/actord/app"
	. "github.com/actord/actord/internal/testkit/enginetest"
)

func TestAGuestThatRunsOutOfMemoryIsToldTheLimit(t *testing.T) {
	_, err := misbehave(New(t), "eat")
	Fails(t, err, app.HandlerFailed, "out of memory", "the limit is 268435456 bytes")
}
