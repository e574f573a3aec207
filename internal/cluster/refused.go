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

// Refused lists the commands that were set aside, after a sequence.
func (l *Link) Refused(ctx context.Context, after, limit int64) (refused []client.Refused, err error) {
	stream, err := l.stream(ctx, jetstream.StreamConfig{Name: refusedStream, Subjects: []string{refusedSubject + ">"}})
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
	return refused, failed("give the refused commands", err)
}

func (in *Ingest) setAside(ctx context.Context, message jetstream.Msg, cause error) error {
	tenant, data := strings.TrimPrefix(message.Subject(), commandsSubject), message.Data()
	header := nats.Header{"Actord-Code": {string(app.CodeOf(cause))}, "Actord-Error": {fmt.Sprintf("%.500q", cause.Error())}}
	if place, err := message.Metadata(); err == nil {
		header.Set(jetstream.MsgIDHeader, fmt.Sprint(place.Sequence.Stream, "-", place.Timestamp.UnixNano()))
	}
	const headerBytes = 8 << 10
	data = data[:min(len(data), max(int(in.nc.MaxPayload())-headerBytes, 0))]
	_, err := in.js.PublishMsg(ctx, &nats.Msg{Subject: refusedSubject + tenant, Header: header, Data: data})
	if err == nil {
		in.log.Warn("a command from NATS was set aside; see `actord refused`", "tenant", tenant, "error", cause)
	}
	return err
}
