package wasmhost

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/actord/actord/app"
)

func TestAGuestGetsMemoryUpToItsLimitAndNoPageMore(t *testing.T) {
	host := newHost(t)
	const limitPages = 256 << 20 / pageBytes
	for pages, granted := range map[uint32]bool{limitPages: true, limitPages + 1: false, 1 << 16: false} {
		// It has one page, and traps unless it gets the others.
		code := slices.Concat(appendConst(nil, pages-1), []byte{opMemoryGrow, 0, opConst, 0, opLessSigned, opIf, typeVoid, opUnreachable, opEnd}, zero)
		module := unstarted(t, host, assemble(entryExport, code, map[byte][]byte{sectionMemory: vector(1, []byte{0, 1})}))
		_, err := module.Invoke(t.Context(), time.Minute, &app.Request{}, nil)
		trapped := err != nil && strings.Contains(err.Error(), "unreachable")
		assert.Equal(t, !granted, trapped, "%d pages: %v", pages, err)
		assert.Zero(t, host.MemoryBytes(), "%d pages", pages)
	}
}
