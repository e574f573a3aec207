package sdk

import (
	"fmt"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/codec"
)

// signature converts the payload and result of a command or an operation.
type signature[In, Out any] struct {
	in  codec.Codec[In]
	out codec.Codec[Out]
	// silent is set when Out is None.
	silent bool
}

func newSignature[In, Out any](m *Module, name string) (*app.Endpoint, signature[In, Out]) {
	declared := &app.Endpoint{Name: name}
	var s signature[In, Out]
	s.in, declared.Payload = declare[In](m, "the payload of "+name)
	if _, s.silent = any(new(Out)).(*None); !s.silent {
		s.out, declared.Result = declare[Out](m, "the result of "+name)
	}
	return declared, s
}

func newEndpoint[In, Out any](m *Module, aggregate, name string) (*app.Endpoint, signature[In, Out]) {
	declared, s := newSignature[In, Out](m, name)
	m.handle(app.Check, aggregate, name, func(request *app.Request, _ app.Host) (*app.Response, error) {
		return &app.Response{}, s.payload(request, new(In))
	})
	return declared, s
}

func (s signature[In, Out]) payload(request *app.Request, in *In) error {
	if err := s.in.DecodeInput(request.Payload, in); err != nil {
		return app.Errorf(app.Invalid, "%v", err)
	}
	return nil
}

func (s signature[In, Out]) result(buf []byte, out *Out) ([]byte, error) {
	if s.silent {
		return buf, nil
	}
	result, err := s.out.Append(buf, out)
	if err != nil {
		return nil, fmt.Errorf("result: %w", err)
	}
	return result, nil
}

func onceWithin(window time.Duration) *app.Once {
	return &app.Once{WindowMillis: new(window.Milliseconds())}
}

// Message is a command or an operation with its payload, to send or schedule.
type Message struct {
	message app.Message
	err     error
}

func newMessage[In any](target app.Target, in In) Message {
	payload, err := codec.Marshal(in)
	if err != nil {
		err = fmt.Errorf("the payload for %s: %w", target, err)
	}
	return Message{app.Message{Target: target, Payload: payload}, err}
}

// Reply is a command's decision.
type Reply[Out any] struct {
	// Version is the aggregate's version after the command.
	Version int64
	// Events lists the types of the events that the command emitted.
	Events []string
	Result Out
}

func ask[Out any](a *Attempt, kind app.EffectKind, tenant Tenant, m Message) (Reply[Out], error) {
	m.message.Target.Tenant = string(tenant)
	answer, err := a.do(&app.Effect{Kind: kind, Message: m.message}, m.err)
	if err != nil {
		return Reply[Out]{}, err
	}
	result, err := codec.Unmarshal[Out](answer.Body)
	if target := m.message.Target; err != nil && kind == app.Load {
		err = a.fail(fmt.Errorf("the state of %s/%s: %w", target.Aggregate, target.ID, err))
	} else if err != nil {
		err = a.fail(fmt.Errorf("the result of %s: %w", target, err))
	}
	return Reply[Out]{answer.Version, answer.Events, result}, err
}
