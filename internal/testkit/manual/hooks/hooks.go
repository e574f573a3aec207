// Package hooks holds the code of docs/webhooks.md.
package hooks

import "github.com/actord/actord/sdk"

// Order is the state of an order.
type Order struct{ Payments int }

// Paid counts a payment.
type Paid struct{}

// Apply implements the event.
func (Paid) Apply(o *Order) { o.Payments++ }

// StripeEvent has the fields of an event that matter here.
type StripeEvent struct {
	Type string
	Data struct {
		Object struct {
			Metadata struct {
				Tenant sdk.Tenant
				Order  sdk.ID
			}
		}
	}
}

var (
	shop   = sdk.NewModule("shop")
	orders = sdk.NewAggregate[Order](shop, "order", Paid{})
	pay    = sdk.Command(orders, "pay", func(o *sdk.Decision[Order], _ sdk.None) error {
		o.Emit(Paid{})
		return nil
	})
)

func init() {
	sdk.Webhook(shop, "stripe", sdk.FromStripe(func(d *sdk.Delivery) error {
		event, err := sdk.Parse[StripeEvent](d)
		if err != nil || event.Type != "charge.succeeded" {
			return err
		}
		meta := event.Data.Object.Metadata
		return d.Apply(meta.Tenant, pay.With(meta.Order, sdk.None{}), d.ID)
	}))

	sdk.Webhook(shop, "challenged", func(d *sdk.Delivery) error {
		if d.Method() == "GET" {
			return d.Respond(d.Query("hub.challenge"))
		}
		return sdk.Refuse("this webhook only answers challenges")
	})
}
