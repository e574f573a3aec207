package sdk

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// signedAge is how far a signed time may be off. Providers sign each retry anew.
	signedAge = 5 * time.Minute
	// maxSignatures bounds the work for one delivery. A provider sends one for each secret in use.
	maxSignatures = 8
)

// A WebhookHandler takes a provider's request.
type WebhookHandler = func(*Delivery) error

// FromStandard calls handle for deliveries that are signed as Standard Webhooks
// and Svix specify, with a shared secret or with ed25519. ID is the webhook-id.
func FromStandard(handle WebhookHandler) WebhookHandler {
	return verified(handle, func(d *Delivery) error {
		header := func(name string) string { return cmp.Or(d.Header("Webhook-"+name), d.Header("Svix-"+name)) }
		d.ID = header("Id")
		stamp := header("Timestamp")
		var signatures []candidate
		for _, each := range strings.Fields(header("Signature")) {
			version, text, _ := strings.Cut(each, ",")
			if hash := map[string]Hash{"v1": SHA256, "v1a": Ed25519}[version]; hash != "" {
				signatures = append(signatures, candidate{hash, fromBase64(text)})
			}
		}
		return d.verifyAt(stamp, d.ID+"."+stamp+".", signatures...)
	})
}

// FromStripe calls handle for deliveries that Stripe has signed. ID is the event's id.
func FromStripe(handle WebhookHandler) WebhookHandler {
	return verified(handle, func(d *Delivery) error {
		var stamp string
		var signatures []candidate
		for each := range strings.SplitSeq(d.Header("Stripe-Signature"), ",") {
			switch name, value, _ := strings.Cut(strings.TrimSpace(each), "="); name {
			case "t":
				stamp = value
			case "v1":
				signatures = append(signatures, candidate{SHA256, fromHex(value)})
			}
		}
		if err := d.verifyAt(stamp, stamp+".", signatures...); err != nil {
			return err
		}
		event, err := Parse[struct {
			ID string `json:"id"`
		}](d)
		d.ID = event.ID
		return err
	})
}

// FromGitHub calls handle for deliveries whose body GitHub has signed. ID is X-GitHub-Delivery.
func FromGitHub(handle WebhookHandler) WebhookHandler {
	return verified(handle, func(d *Delivery) error {
		d.ID = d.Header("X-GitHub-Delivery")
		return d.Verify(SHA256, d.Body, fromHex(strings.TrimPrefix(d.Header("X-Hub-Signature-256"), "sha256=")))
	})
}

// FromShopify calls handle for deliveries whose body Shopify has signed. ID is X-Shopify-Webhook-Id.
func FromShopify(handle WebhookHandler) WebhookHandler {
	return verified(handle, func(d *Delivery) error {
		header := func(name string) string { return cmp.Or(d.Header("X-Shopify-"+name), d.Header("Shopify-"+name)) }
		d.ID = header("Webhook-Id")
		return d.Verify(SHA256, d.Body, fromBase64(header("Hmac-Sha256")))
	})
}

// FromSlack calls handle for requests that Slack has signed, and answers its
// url_verification itself. ID is the event_id or, for a form, the signature.
func FromSlack(handle WebhookHandler) WebhookHandler {
	return func(d *Delivery) error {
		stamp, mac := d.Header("X-Slack-Request-Timestamp"), fromHex(strings.TrimPrefix(d.Header("X-Slack-Signature"), "v0="))
		if err := d.verifyAt(stamp, "v0:"+stamp+":", candidate{SHA256, mac}); err != nil {
			return err
		}
		// Commands and interactions come as forms, which leave all these empty.
		event, _ := Parse[struct {
			Type      string `json:"type"`
			Challenge string `json:"challenge"`
			ID        string `json:"event_id"`
		}](d)
		if event.Type == "url_verification" {
			return d.Respond(event.Challenge)
		}
		d.ID = cmp.Or(event.ID, hex.EncodeToString(mac))
		// Slack shows the user whatever a command is answered with.
		if err := d.Respond(""); err != nil {
			return err
		}
		return handle(d)
	}
}

func verified(handle, verify WebhookHandler) WebhookHandler {
	return func(d *Delivery) error {
		if err := verify(d); err != nil {
			return err
		}
		return handle(d)
	}
}

// candidate is one of the signatures that a delivery carries.
type candidate struct {
	hash  Hash
	value []byte
}

// verifyAt checks that one of the signatures covers prefix and the body, and that stamp, in Unix seconds, is about now.
func (d *Delivery) verifyAt(stamp, prefix string, signatures ...candidate) error {
	signed, err := slices.Concat([]byte(prefix), d.Body), Refuse("the signature is missing")
	for _, each := range signatures[:min(len(signatures), maxSignatures)] {
		if err = d.Verify(each.hash, signed, each.value); err == nil {
			break
		}
	}
	if err != nil {
		return err
	}
	if seconds, err := strconv.ParseInt(stamp, 10, 64); err != nil || d.Time.Sub(time.Unix(seconds, 0)).Abs() > signedAge {
		return Refuse("the signed timestamp is more than 5 minutes off")
	}
	return nil
}

func fromHex(text string) []byte { return orNothing(hex.DecodeString(text)) }

func fromBase64(text string) []byte { return orNothing(base64.StdEncoding.DecodeString(text)) }

func orNothing(decoded []byte, err error) []byte {
	if err != nil {
		return nil
	}
	return decoded
}
