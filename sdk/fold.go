package sdk

import (
	"fmt"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/codec"
)

// folding is a state that events are applied to. A snapshot may fall between any
// two events, so each Apply gets the state as it would come back from one.
type folding struct {
	// settler is nil for a state that needs none.
	settler *codec.Settler
	// unsettled says that an event was applied since the state was decoded, copied or settled.
	unsettled bool
}

func (a *Aggregate[S]) newFolding() folding {
	if a.state.Exact() {
		return folding{}
	}
	return folding{settler: new(codec.Settler)}
}

func (a *Aggregate[S]) settle(state *S, f *folding) error {
	if !f.unsettled {
		return nil
	}
	f.unsettled = false
	if err := a.state.Settle(state, f.settler); err != nil {
		return fmt.Errorf("state: %w", err)
	}
	return nil
}

func (a *Aggregate[S]) apply(state *S, f *folding, event Change[S]) error {
	err := a.settle(state, f)
	event.Apply(state)
	f.unsettled = true
	return err
}

func (a *Aggregate[S]) fold(request *app.Request, _ app.Host) (*app.Response, error) {
	state, err := a.replay(request, false)
	if state == nil && err == nil {
		state, err = a.replay(request, true)
	}
	if err != nil {
		return nil, err
	}
	folded, err := a.state.Append(make([]byte, 0, len(request.State)+64), state)
	if err != nil {
		return nil, fmt.Errorf("state: %w", err)
	}
	return &app.Response{State: folded}, nil
}

// replay applies the request's events to its state. To settle a large state after
// each event would take quadratic time, so unless strict is set, it is settled at
// intervals, and after the first, second, fourth and so on of each type of event.
// If that changes anything after a gap, replay returns nil, to be run again strictly.
func (a *Aggregate[S]) replay(request *app.Request, strict bool) (*S, error) {
	state, f := new(S), &folding{settler: &codec.Settler{Watching: true}}
	if err := a.state.Decode(request.State, state); err != nil {
		return nil, fmt.Errorf("state: %w", err)
	}
	applied, skipped := make([]int, len(a.events)), 0
	for i := range request.Facts {
		t, event, err := a.read(&request.Facts[i])
		if err != nil {
			return nil, err
		}
		event.Apply(state)
		applied[t.index]++
		powerOfTwo := applied[t.index]&(applied[t.index]-1) == 0
		if !strict && !powerOfTwo && i < len(request.Facts)-1 && f.settler.Work > (skipped+1)*codec.SmallWork {
			skipped++
			continue
		}
		f.unsettled = true
		if err := a.settle(state, f); err != nil || f.settler.Changed && skipped > 0 {
			return nil, err
		}
		strict, skipped = strict || f.settler.Changed, 0
	}
	return state, nil
}
