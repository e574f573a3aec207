package codec

import (
	"math/big"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// minus is known by its address, as in github.com/cockroachdb/apd.
var minus = new(big.Int)

type signed struct {
	sign *big.Int
	size int
}

func (s signed) MarshalText() ([]byte, error) {
	if s.sign == minus {
		s.size = -s.size
	}
	return []byte(strconv.Itoa(s.size)), nil
}

func (s *signed) UnmarshalText(text []byte) (err error) {
	if s.size, err = strconv.Atoi(string(text)); s.size < 0 {
		s.sign, s.size = minus, -s.size
	}
	return err
}

// tens stores less than it holds, and can be changed in place.
type tens struct{ n *big.Int }

var tensEncoded int

func (t tens) MarshalText() ([]byte, error) {
	tensEncoded++
	return new(big.Int).Div(t.n, big.NewInt(10)).MarshalText()
}

func (t *tens) UnmarshalText(text []byte) error {
	t.n = new(big.Int)
	return t.n.UnmarshalText(append(text, '0'))
}

type amounts struct {
	Debt signed
	All  []tens
}

func TestWhatATypeHidesIsCopiedAndSettledAndOnlyChangesAreEncoded(t *testing.T) {
	c, err := For[amounts]()
	require.NoError(t, err)
	var state, copied amounts
	var settler Settler
	require.NoError(t, c.Decode([]byte(`{"debt":"-5","all":["1","2","3"]}`), &state))
	require.NoError(t, c.Settle(&state, &settler))

	tensEncoded = 0
	require.NoError(t, c.Copy(&copied, &state, new(Settler)))
	copied.All[0].n.SetInt64(99)
	assert.EqualValues(t, 10, state.All[0].n.Int64(), "the copy shares no digits")
	assert.Same(t, minus, copied.Debt.sign)

	state.All[1].n.SetInt64(27)
	state.All = append(state.All, state.All[2])
	require.NoError(t, c.Settle(&state, &settler))
	assert.EqualValues(t, 20, state.All[1].n.Int64(), "a change in place is settled")
	assert.NotSame(t, state.All[2].n, state.All[3].n)
	assert.Equal(t, 2, tensEncoded)
}

func TestAWatchingSettlerTellsWhenAnEncodingDropsSomething(t *testing.T) {
	c, err := For[amounts]()
	require.NoError(t, err)
	for n, changed := range map[int64]bool{20: false, 27: true} {
		state, settler := amounts{All: []tens{{big.NewInt(n)}}}, Settler{Watching: true}
		require.NoError(t, c.Settle(&state, &settler))
		assert.Equal(t, changed, settler.Changed, n)
	}
}
