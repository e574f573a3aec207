package readmodel

import (
	"slices"

	"github.com/actord/actord/client"
)

// Status describes a tenant's read models.
func (m *Models) Status(name string) (views []client.ReadModel, err error) {
	t, err := m.wake(name)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.project()
	for _, model := range m.config.Catalog().Models {
		view := client.ReadModel{Name: model.Name, Head: t.position, Building: true}
		failure := t.err
		for _, b := range t.builds {
			if b.Model != model.Name {
				continue
			}
			if view.Building = !b.Live || b.Definition != model.Definition; b.Live {
				view.Position = b.reached
			} else {
				view.Built = b.reached
			}
			if b.err != nil {
				failure = b.err
			}
		}
		if view.Building = view.Building || slices.Contains(t.rebuilds, model.Name); failure != nil {
			view.Stuck, view.Error = true, failure.Error()
		}
		views = append(views, view)
	}
	return views, nil
}

// Rebuild builds a model anew from the first event, beside the one in use, or
// lets a build that is under way go on. It returns once the start is stored.
func (m *Models) Rebuild(name, model string) error {
	if _, err := m.config.Catalog().Model(model); err != nil {
		return err
	}
	for {
		t, err := m.wake(name)
		if err != nil {
			return err
		}
		if started, err := t.startRebuild(model); started || err != nil || m.ctx.Err() != nil {
			return err
		}
	}
}

func (t *tenant) startRebuild(model string) (started bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rebuilds, t.setback = append(t.rebuilds, model), setback{}
	for _, b := range t.builds {
		if b.Model == model {
			b.setback = setback{}
		}
	}
	for len(t.rebuilds) > 0 && t.err == nil && !t.closed && t.models.ctx.Err() == nil {
		t.project()
		t.wait(t.models.ctx, t.models.config.Limits.QueryTime)
	}
	return len(t.rebuilds) == 0, t.err
}
