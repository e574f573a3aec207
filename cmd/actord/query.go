package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/actord/actord/client"
)

type queryCommand struct {
	Tenant   string `arg:""`
	Query    string `arg:""`
	Args     string `arg:"" optional:"" help:"JSON, or @FILE."`
	Eventual bool   `xor:"mode" help:"Do not wait for the latest changes to show."`
	Watch    bool   `xor:"mode" help:"Print the result again whenever it changes."`
	remote
}

func (c *queryCommand) Run(t *terminal) error {
	args, err := readPayload(c.Args)
	if err != nil {
		return err
	}
	if c.Watch {
		results := table[client.Answer]{row: func(a client.Answer) []string { return []string{string(a.Result)} }}
		server := c.client()
		server.OnWaiting = sync.OnceFunc(func() { fmt.Fprintf(t.err, "tenant %s does not exist yet; waiting for it\n", c.Tenant) })
		return results.stream(t, &c.remote, server.Watch(t.ctx, c.Tenant, c.Query, args))
	}
	answer, err := c.client().Query(t.ctx, c.Tenant, c.Query, args, c.Eventual)
	if err != nil || c.JSON {
		return table[client.Answer]{}.show(t, &c.remote, answer, err)
	}
	rows := []json.RawMessage{answer.Result}
	if answer.Result.Kind() == '[' {
		_ = json.Unmarshal(answer.Result, &rows)
	}
	return resultTable(rows).list(t, &c.remote, each(rows, nil))
}

// resultTable gives objects a column for each member, in the order in which they come.
func resultTable(rows []json.RawMessage) table[json.RawMessage] {
	var columns []string
	for _, row := range rows {
		decoder := jsontext.NewDecoder(bytes.NewReader(row))
		if open, _ := decoder.ReadToken(); open.Kind() != '{' {
			return table[json.RawMessage]{"rows", []string{"result"}, func(row json.RawMessage) []string { return []string{string(row)} }}
		}
		for ; decoder.PeekKind() == '"'; _ = decoder.SkipValue() {
			if name, _ := decoder.ReadToken(); !slices.Contains(columns, name.String()) {
				columns = append(columns, name.String())
			}
		}
	}
	return table[json.RawMessage]{"rows", columns, func(row json.RawMessage) (cells []string) {
		var members map[string]json.RawMessage
		_ = json.Unmarshal(row, &members)
		for _, column := range columns {
			cell := string(members[column])
			_ = json.Unmarshal(members[column], &cell) // a string loses its quotes
			cells = append(cells, cmp.Or(cell, "-"))
		}
		return cells
	}}
}

var modelTable = table[client.ReadModel]{"models", []string{"name", "position", "head", "building", "error"}, func(m client.ReadModel) []string {
	return []string{m.Name, number(m.Position), number(m.Head), strconv.FormatBool(m.Building), cmp.Or(brief(m.Error), "-")}
}}

type modelsCommand struct{ onTenant }

func (c *modelsCommand) Run(t *terminal) error {
	return modelTable.list(t, &c.remote, each(c.client().ReadModels(t.ctx, c.Tenant)))
}

type rebuildCommand struct {
	onTenant
	Model string `arg:"" optional:"" help:"The read model (default: each of them)."`
}

func (c *rebuildCommand) Run(t *terminal) error {
	server, names := c.client(), []string{c.Model}
	if c.Model == "" {
		models, err := server.ReadModels(t.ctx, c.Tenant)
		if err != nil {
			return err
		}
		names = nil
		for _, model := range models {
			names = append(names, model.Name)
		}
	}
	var rebuilt []client.ReadModel
	for _, name := range names {
		if err := server.Rebuild(t.ctx, c.Tenant, name); err != nil {
			return err
		}
		model, err := c.await(t, server, name)
		if err != nil {
			return fmt.Errorf("%w\nThe server goes on with the rebuild; see `actord models %s`", err, c.Tenant)
		}
		rebuilt = append(rebuilt, model)
	}
	return modelTable.list(t, &c.remote, each(rebuilt, nil))
}

func (c *rebuildCommand) await(t *terminal, server *client.Client, name string) (client.ReadModel, error) {
	bar := newProgressBar(t, 1, "rebuilding "+name)
	defer func() { _ = bar.Finish() }()
	for ; ; time.Sleep(50 * time.Millisecond) {
		models, err := server.ReadModels(t.ctx, c.Tenant)
		i := slices.IndexFunc(models, func(m client.ReadModel) bool { return m.Name == name })
		switch {
		case i < 0:
			return client.ReadModel{}, cmp.Or(err, errors.New("the read model is no longer deployed"))
		case !models[i].Building:
			return models[i], nil
		case models[i].Stuck:
			return models[i], errors.New(models[i].Error)
		}
		bar.ChangeMax64(models[i].Head + 1)
		_ = bar.Set64(models[i].Built)
	}
}
