// Values stores each kind of value that today's SDK describes or encodes otherwise
// than the release's did. Both build it.
package main

import (
	"encoding/json"
	"math/big"
	"net/netip"

	"github.com/actord/actord/sdk"
)

func main() {}

type (
	Level uint8
	Audit struct{ By string }
	Tree  struct{ Kids []Tree }

	Stored struct {
		*Audit
		Levels  []Level
		Number  json.Number
		Raw     json.RawMessage
		Big     *big.Int
		Address netip.Addr
		Share   float32
		Point   [2]int
		ByID    map[int]string
		Tree    Tree
	}
	Box struct{ Values []Stored }
)

func (e Stored) Apply(box *Box) { box.Values = append(box.Values, e) }

func init() {
	boxes := sdk.NewAggregate[Box](sdk.NewModule("values"), "box", Stored{})
	sdk.Upcast(boxes, 1, func(old Audit) Stored { return Stored{Audit: &old} })
	sdk.Command(boxes, "store", func(d *sdk.Decision[Box], in Stored) error {
		d.Emit(in)
		return nil
	})
}
