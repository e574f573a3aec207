// Seats is code that the docs show, in a shorter form than the booking example has it.
package main

import "github.com/actord/actord/sdk"

var box = sdk.NewModule("booking")

func main() {}

type (
	Seat   struct{ Status, Holder string }
	Held   struct{ By string }
	Booked Held
	Freed  struct{}
	Shown  struct {
		Seat   sdk.ID
		Status string
		Mine   bool
	}
)

func (e Held) Apply(s *Seat) { *s = Seat{"held", e.By} }
func (Booked) Apply(s *Seat) { s.Status = "booked" }
func (Freed) Apply(s *Seat)  { *s = Seat{} }

var seats = sdk.NewAggregate[Seat](box, "seat", Held{}, Booked{}, Freed{})

var book = sdk.Command(seats, "book", func(s *sdk.Decision[Seat], _ sdk.None) error {
	if s.State != (Seat{"held", s.Caller.Subject}) {
		return sdk.Reject("NotYourHold")
	}
	s.Emit(Booked{s.Caller.Subject})
	return nil
}).ForUsers()

var changes = sdk.Feed(box, "seats",
	sdk.Show(seats, func(v *sdk.Viewer, e sdk.Event[Held]) (Shown, bool) {
		return Shown{e.AggregateID, "held", e.Data.By == v.Caller().Subject}, true
	}),
	sdk.Show(seats, func(_ *sdk.Viewer, e sdk.Event[Freed]) (Shown, bool) {
		return Shown{e.AggregateID, "free", false}, true
	}),
).ForUsers()

var _, _ = book, changes
