package sdk

import (
	"net/url"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/internal/codec"
)

// Delivery is a provider's request to a webhook. Nothing in it can be trusted before Verify.
type Delivery struct {
	Body []byte
	// Time is when it arrived.
	Time time.Time
	// ID is the same for each retry, which makes it the key for Apply. FromStripe and the like set it.
	ID string

	headers []Header
	attempt Attempt
}

// Webhook declares the handler of POST and GET /v1/hooks/NAME. It must call Verify,
// or be wrapped in FromStripe or the like, and may then call Apply. An error from
// Verify is the one to return.
func Webhook(m *Module, name string, handle WebhookHandler) {
	m.manifest.Hooks = append(m.manifest.Hooks, &app.Endpoint{Name: name})
	m.handle(app.Receive, "", name, func(request *app.Request, host app.Host) (*app.Response, error) {
		d := &Delivery{Body: request.Payload, Time: timeOf(request.Time), headers: request.Headers, attempt: Attempt{host: host, ticket: request.Ticket}}
		return &app.Response{}, d.attempt.outcome(handle(d))
	})
}

// Header returns the first header of that name, or "".
func (d *Delivery) Header(name string) string { return Response{Headers: d.headers}.Header(name) }

// Method is POST, GET or HEAD.
func (d *Delivery) Method() string { return d.Header(app.MethodHeader) }

// Query returns the first parameter of that name in the URL, or "".
func (d *Delivery) Query(name string) string {
	parameters, _ := url.ParseQuery(d.Header(app.QueryHeader)) // which keeps those that are well formed
	return parameters.Get(name)
}

// Hash is the function of an HMAC, or Ed25519.
type Hash string

// The hashes.
const (
	SHA1    Hash = "sha1"
	SHA256  Hash = "sha256"
	SHA512  Hash = "sha512"
	Ed25519 Hash = app.Ed25519
)

// Verify has the server check that mac, as bytes and not as hex, is the HMAC of
// signed under the webhook's secret, which the handler never sees. With Ed25519
// it is a signature, and the secret a public key.
func (d *Delivery) Verify(hash Hash, signed, mac []byte) error {
	_, err := d.attempt.do(&app.Effect{Kind: app.Verify, Signature: &app.Signature{Hash: string(hash), Signed: signed, MAC: mac}}, nil)
	return err
}

// Apply names the command or operation to run in tenant when the handler has
// returned nil. Deliveries with the same key apply once.
func (d *Delivery) Apply(tenant Tenant, m Message, key string) error {
	m.message.Target.Tenant = string(tenant)
	_, err := d.attempt.do(&app.Effect{Kind: app.Deliver, Message: m.message, Key: key}, m.err)
	return err
}

// Respond makes text the body of the answer, unless what is applied fails or is rejected.
// A handler that only responds, as to a challenge, need not verify anything.
func (d *Delivery) Respond(text string) error { return d.respond("text/plain", []byte(text), nil) }

// RespondJSON is Respond with a value as JSON.
func (d *Delivery) RespondJSON[T any](value T) error {
	body, err := codec.Marshal(value)
	return d.respond("application/json", body, err)
}

func (d *Delivery) respond(contentType string, body []byte, unmade error) error {
	response := &app.HTTPRequest{Headers: []Header{{Name: "Content-Type", Value: contentType}}, Body: body}
	_, err := d.attempt.do(&app.Effect{Kind: app.Respond, HTTP: response}, unmade)
	return err
}

// Parse reads a delivery's JSON body into a T as encoding/json does, so T may be a
// type of the provider's own SDK.
func Parse[T any](d *Delivery) (T, error) {
	value, err := codec.Foreign[T](d.Body)
	if err != nil {
		return value, Refuse("the body: " + err.Error())
	}
	return value, nil
}

// Refuse returns the error for a delivery that is malformed or too old.
func Refuse(reason string) error { return &app.Error{Code: app.Invalid, Message: reason} }
