package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
)

type tenantsCommand struct {
	List    tenantsList    `cmd:"" default:"withargs" help:"List all tenants."`
	Show    tenantsShow    `cmd:"" help:"Sum up one tenant."`
	Backup  tenantsBackup  `cmd:"" help:"Write a tenant to a SQLite file."`
	Restore tenantsRestore `cmd:"" help:"Make a tenant of such a file."`
	Delete  tenantsDelete  `cmd:"" help:"Remove a tenant with all its data."`
}

type tenantsList struct{ remote }

func (c *tenantsList) Run(t *terminal) error {
	return table[client.Tenant]{"tenants", []string{"name", "size", "awake", "node"}, func(tenant client.Tenant) []string {
		return []string{tenant.Name, humanize.IBytes(uint64(tenant.Bytes)), strconv.FormatBool(tenant.Awake), cmp.Or(tenant.Node, "-")}
	}}.list(t, &c.remote, c.client().Tenants(t.ctx))
}

// onTenant is the argument and flags of a command about one tenant.
type onTenant struct {
	Tenant string `arg:""`
	remote
}

type tenantsShow struct{ onTenant }

func (c *tenantsShow) Run(t *terminal) error {
	status, err := c.client().Status(t.ctx, c.Tenant)
	columns := []string{"position", "pending", "failing", "stuck", "timers", "letters", "ignored", "timers rejected", "timers given up"}
	if status.AheadSeconds > 0 {
		fmt.Fprintf(t.err, "the clock was set back: new events keep the time of the last one, which is %v ahead\n", time.Duration(status.AheadSeconds)*time.Second)
	}
	return table[client.Status]{columns: columns, row: func(s client.Status) []string {
		return []string{
			number(s.Position), number(s.Pending), number(s.Failing), number(s.Stuck), number(s.Timers), number(s.Letters), number(s.Ignored),
			number(s.TimersRejected), number(s.TimersGivenUp),
		}
	}}.show(t, &c.remote, status, err)
}

type timersCommand struct {
	List   timersList   `cmd:"" default:"withargs" help:"List a tenant's timers."`
	Cancel timersCancel `cmd:"" help:"Cancel a timer."`
}

var timerTable = table[client.Timer]{"timers", []string{"id", "due", "cron", "stream", "command", "payload"}, func(timer client.Timer) []string {
	return []string{
		timer.ID, moment(timer.Due), cmp.Or(timer.Cron, "-"), cmp.Or(strings.TrimPrefix(timer.Aggregate+"/"+timer.AggregateID, "/"), "-"),
		timer.Command, brief(string(timer.Payload)),
	}
}}

type timersList struct{ onTenant }

func (c *timersList) Run(t *terminal) error {
	return timerTable.list(t, &c.remote, c.client().Timers(t.ctx, c.Tenant))
}

type timersCancel struct {
	onTenant
	ID string `arg:""`
}

func (c *timersCancel) Run(t *terminal) error {
	timer, err := c.client().CancelTimer(t.ctx, c.Tenant, c.ID)
	return timerTable.show(t, &c.remote, timer, err)
}

type processesCommand struct {
	List processesList `cmd:"" default:"withargs" help:"List a tenant's process instances."`
}

type processesList struct {
	onTenant
	Process string `help:"Only instances of this process."`
	Status  string `help:"Only those that are running, completed, timed_out, failed or discarded."`
}

func (c *processesList) Run(t *terminal) error {
	return table[client.Instance]{"processes", []string{"process", "id", "status", "run", "next", "state"}, func(i client.Instance) []string {
		next := "-"
		switch {
		case i.Letter != "":
			next = "letter " + i.Letter
		case len(i.Deadlines) > 0 && (i.TimeoutAt.IsZero() || !i.Deadlines[0].At.After(i.TimeoutAt)):
			next = i.Deadlines[0].Name + " at " + moment(i.Deadlines[0].At)
		case !i.TimeoutAt.IsZero():
			next = "timeout at " + moment(i.TimeoutAt)
		}
		return []string{i.Process, i.ID, i.Status, number(i.Run), next, brief(string(i.State))}
	}}.list(t, &c.remote, c.client().Processes(t.ctx, c.Tenant, c.Process, c.Status))
}

type retriesCommand struct{ onTenant }

func (c *retriesCommand) Run(t *terminal) error {
	return table[client.Retry]{"retries", []string{"handler", "trigger", "attempts", "next", "error"}, func(r client.Retry) []string {
		return []string{r.Handler, trigger(r.Work), number(r.Attempts), moment(r.Due), brief(r.Error)}
	}}.list(t, &c.remote, c.client().Retries(t.ctx, c.Tenant))
}

// tenantNames is a flag that takes all the words right after it, so that a word anywhere else is an error.
type tenantNames []string

func (n *tenantNames) Decode(ctx *kong.DecodeContext) error {
	for more := true; more; {
		attached := ctx.Scan.Peek().Type == kong.FlagValueToken
		var word string
		if err := ctx.Scan.PopValueInto("tenant", &word); err != nil {
			return err
		}
		*n = append(*n, strings.Split(word, ",")...)
		more = !attached && ctx.Scan.Peek().IsValue()
	}
	return nil
}

type tokenCommand struct {
	Subject string      `required:"" help:"Who the token is for. Handlers see it, and it is part of an idempotency key's identity."`
	Tenant  tenantNames `required:"" placeholder:"NAME ..." help:"The tenants that it may use, or * for all."`
	Role    string      `default:"backend" help:"backend or user."`
	Claims  string      `placeholder:"JSON" help:"An object for handlers to read."`
	TTL     string      `default:"24h" help:"How long it lasts."`
	remote
}

func (c *tokenCommand) Run(t *terminal) error {
	request := client.TokenRequest{Subject: c.Subject, Tenants: c.Tenant, Role: app.Role(c.Role), TTL: c.TTL}
	if c.Claims != "" {
		if request.Claims = []byte(c.Claims); !json.Valid(request.Claims) {
			return errors.New(`--claims must be JSON, such as '{"plan": "pro"}'`)
		}
	}
	token, err := c.client().Mint(t.ctx, request)
	if err != nil || c.JSON {
		return table[client.Token]{}.show(t, &c.remote, token, err)
	}
	_, err = fmt.Fprintln(t.out, token.Token)
	return err
}
