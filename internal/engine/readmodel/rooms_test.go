package readmodel_test

import (
	"net/http/httptest"
	"testing"

	. "github.com/actord/actord/internal/testkit/enginetest"
	"github.com/actord/actord/sdk"
)

func TestAnOpenRoomAdmitsByAQueryThatItsCallersCannotAsk(t *testing.T) {
	type key struct{ ID sdk.ID }
	type row struct{ Total int64 }
	module := sdk.NewModule("door")
	sdk.Room(module, "club", func(j *sdk.Joining, in key) (row, error) {
		member, err := sdk.ForeignQuery[key, row]("hidden").Ask(j, in)
		if err == nil && member.Total < 10 {
			err = sdk.Reject("TooPoor")
		}
		return member, err
	}).Public()
	model := sdk.NewReadModel(module, "sign", `CREATE TABLE signs (total INTEGER)`)
	sdk.Project(model, sdk.Foreign("cell"), func(*sdk.Projection, sdk.Event[Added]) {})
	sdk.Query(model, "price", sdk.Select[sdk.None, row](model, `SELECT 10 AS total`).First).Public()
	w := newWorld(t)
	w.Deploy(module)
	w.Add("ann", 9)
	server := httptest.NewServer(w.Rig)
	defer server.Close()

	socket := Dial(t, server.URL, w.Tenant, "")
	socket.Send(`{"ref":1,"type":"query","name":"price"}`)
	socket.Expect(`"total":10`)
	socket.Send(`{"ref":2,"type":"query","name":"hidden","payload":{"id":"ann"}}`)
	socket.Expect(`"unauthorized"`)
	const join = `{"ref":3,"type":"join","name":"club","id":"bar","payload":{"id":"ann"}}`
	socket.Send(join)
	socket.Expect(`"rejection":"TooPoor"`)
	w.Add("ann", 1)
	socket.Send(join)
	socket.Expect(`"type":"reply"`, `"info":{"total":10}`)
}
