package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/actord/actord/client"
)

type lettersCommand struct {
	List    lettersList    `cmd:"" default:"withargs" help:"List a tenant's dead letters."`
	Show    lettersShow    `cmd:"" help:"Show one letter with its trigger and stack."`
	Retry   lettersRetry   `cmd:"" help:"Run a letter's work again, or that of all which match."`
	Skip    lettersSkip    `cmd:"" help:"Pass over the failed step of a process, and let its instance go on."`
	Discard lettersDiscard `cmd:"" help:"Settle a letter without running its work."`
}

func trigger(work client.Work) string {
	t := work.Trigger
	if t.Aggregate != "" {
		return fmt.Sprintf("%s %s/%s", t.Name, t.Aggregate, t.AggregateID)
	}
	if work.Instance != "" {
		return t.Name + " " + work.Instance
	}
	return t.Name
}

var letterTable = table[client.Letter]{"letters", []string{"id", "status", "time", "handler", "trigger", "attempts", "reason", "parked", "error"}, func(l client.Letter) []string {
	return []string{l.ID, l.Status, moment(l.Time), l.Handler, trigger(l.Work), number(l.Attempts), cmp.Or(l.Reason, "-"), number(l.Parked), brief(l.Error)}
}}

type letterFilter struct {
	Kind    string `help:"Only letters of this kind: policy, process, deadline, timer, send, fallback or operation."`
	Handler string `help:"Only letters of this handler."`
	Error   string `placeholder:"TEXT" help:"Only letters whose error contains this."`
}

type lettersList struct {
	onTenant
	letterFilter
	Status string `default:"open" help:"open, retried, skipped or discarded."`
}

func (c *lettersList) Run(t *terminal) error {
	return letterTable.list(t, &c.remote, c.client().Letters(t.ctx, c.Tenant, c.Status, client.LetterFilter(c.letterFilter)))
}

type lettersShow struct {
	onTenant
	ID string `arg:""`
}

func (c *lettersShow) Run(t *terminal) error {
	l, err := c.client().Letter(t.ctx, c.Tenant, c.ID)
	if err != nil || c.JSON {
		return letterTable.show(t, &c.remote, l, err)
	}
	text := fmt.Sprintf("letter    %s (%s)\ntime      %s\nhandler   %s (%s)\ntrigger   %s\npayload   %s\nattempts  %d\nreason    %s\nerror     %s\n",
		l.ID, l.Status, moment(l.Time), l.Handler, l.Kind, trigger(l.Work), cmp.Or(string(l.Trigger.Payload), "-"), l.Attempts, cmp.Or(l.Reason, "-"), l.Error)
	if l.Instance != "" {
		text += fmt.Sprintf("parked    %d\n", l.Parked)
	}
	if l.Stack != "" {
		text += "\n" + l.Stack + "\n"
	}
	_, err = fmt.Fprint(t.out, printable(text, true))
	return err
}

type lettersRetry struct {
	onTenant
	ID  string `arg:"" optional:""`
	All bool   `help:"Retry all open letters that match the filters."`
	letterFilter
	NewKey bool `help:"Give outside services a new idempotency key, so that they act again."`
}

func (c *lettersRetry) Run(t *terminal) error {
	if several := c.All || c.letterFilter != (letterFilter{}); several == (c.ID != "") {
		return errors.New("give either a letter's id, or --all or filters")
	}
	if c.ID != "" {
		letter, err := c.client().RetryLetter(t.ctx, c.Tenant, c.ID, c.NewKey)
		return letterTable.show(t, &c.remote, letter, err)
	}
	count, err := c.client().RetryLetters(t.ctx, c.Tenant, client.LetterFilter(c.letterFilter), c.NewKey)
	type answer struct {
		Retried int64 `json:"retried"`
	}
	return table[answer]{columns: []string{"retried"}, row: func(a answer) []string { return []string{number(a.Retried)} }}.
		show(t, &c.remote, answer{count}, err)
}

type lettersSkip struct {
	onTenant
	ID string `arg:""`
}

func (c *lettersSkip) Run(t *terminal) error {
	letter, err := c.client().SkipLetter(t.ctx, c.Tenant, c.ID)
	return letterTable.show(t, &c.remote, letter, err)
}

type lettersDiscard struct {
	onTenant
	ID string `arg:""`
}

func (c *lettersDiscard) Run(t *terminal) error {
	letter, err := c.client().DiscardLetter(t.ctx, c.Tenant, c.ID)
	return letterTable.show(t, &c.remote, letter, err)
}
