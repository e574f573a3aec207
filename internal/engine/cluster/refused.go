package cluster

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
)

func (c *Conn) refusedCommands(ctx context.Context) (jetstream.Stream, error) {
	return c.stream(ctx, jetstream.StreamConfig{Name: refusedStream, Subjects: []string{refusedSubject + ">"}})
}

// Refused lists the commands that were set aside, after a sequence.
func (c *Conn) Refused(ctx context.Context, after, limit int64) (refused []client.Refused, err error) {
	stream, err := c.refusedCommands(ctx)
	for err == nil && int64(len(refused)) < limit {
		var message *jetstream.RawStreamMsg
		if message, err = stream.GetMsg(ctx, uint64(after)+1, jetstream.WithGetMsgSubject(refusedSubject+">")); err == nil {
			reason, _ := strconv.Unquote(message.Header.Get("Actord-Error"))
			after, refused = int64(message.Sequence), append(refused, client.Refused{
				Sequence: int64(message.Sequence), Time: message.Time, Tenant: strings.TrimPrefix(message.Subject, refusedSubject),
				Code: app.Code(message.Header.Get("Actord-Code")), Error: reason, Message: fmt.Sprintf("%.4096s", message.Data),
			})
		}
	}
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		err = nil
	}
	return refused, unavailable("give the refused commands", err)
}

func (in *Ingest) refuse(ctx context.Context, c *command, cause error) error {
	header := nats.Header{
		"Actord-Code": {string(app.CodeOf(cause))}, "Actord-Error": {fmt.Sprintf("%.500q", cause.Error())}, jetstream.MsgIDHeader: {c.messageID()},
	}
	const headerBytes = 8 << 10
	data := c.data[:min(len(c.data), max(int(in.nc.MaxPayload())-headerBytes, 0))]
	ack, err := in.js.PublishMsg(ctx, &nats.Msg{Subject: refusedSubject + c.tenant, Header: header, Data: data})
	if err == nil && !ack.Duplicate {
		in.log.Warn("a command from NATS was set aside; see `actord refused`", "tenant", c.tenant, "error", cause)
	}
	return unavailable("take a refused command", err)
}
