package simulation

import (
	"fmt"
	"time"

	"github.com/actord/actord/app"
)

// restTime is longer than the short idle times of a plan.
const restTime = 5 * time.Millisecond

func (r submit) take(s *simulation) error {
	if r.sent.IsZero() {
		r.sent = time.UnixMicro(s.clock.Load().Now())
	}
	s.concurrently(func() { _ = s.history.submit(s.ctx, s.client, r.request) })
	return nil
}

func (l look) take(s *simulation) error {
	s.concurrently(func() { s.history.look(s.ctx, s.client, l.stream) })
	return nil
}

func (d deploy) take(s *simulation) error {
	err := s.deploy(s.ctx, s.modules[d.module])
	if err == nil {
		s.report.Deploys++
	} else if !app.CodeOf(err).Environmental() {
		return err
	}
	return nil
}

func (r rebuild) take(s *simulation) error {
	s.concurrently(func() { _ = s.client.Rebuild(s.ctx, r.tenant, readModel) })
	return nil
}

func (p pass) take(s *simulation) error {
	s.pass(p.span)
	return nil
}

func (c setClock) take(s *simulation) error {
	s.clock.Load().Step(c.by)
	s.report.ClockSteps++
	return nil
}

func (rest) take(s *simulation) error {
	s.waiting.Wait()
	time.Sleep(restTime)
	return nil
}

func (r restart) take(s *simulation) error {
	s.stop()
	s.waiting.Wait()
	s.disk.Mend()
	s.report.Restarts++
	if err := s.start(s.ctx, r.downtime); err != nil && !s.disk.Halted() {
		return fmt.Errorf("%s: the node does not start: %w", lost, err)
	}
	return nil
}

func (t trouble) take(s *simulation) error {
	s.disk.Arm(t.Fault)
	return nil
}

func (mend) take(s *simulation) error {
	s.disk.Mend()
	return nil
}

func (c crash) take(s *simulation) error {
	s.arm(&c)
	return nil
}

func (await) take(s *simulation) error {
	s.waiting.Wait()
	for s.armed != nil {
		s.disk.Halt()
		if err := s.revive(); err != nil {
			return err
		}
	}
	return nil
}
