package simulation

import (
	"errors"
	"fmt"
	"time"

	"github.com/actord/actord/app"
	"github.com/actord/actord/client"
	"github.com/actord/actord/shard"
)

const (
	// settleTime covers a clock that went back two hours, and the timers and retries behind that.
	settleTime = 4 * time.Hour
	// retryTime covers the timers and retries that follow from a letter.
	retryTime = 90 * time.Minute
	// maxTries covers a provider that fails twice.
	maxTries = 4
)

// heal ends the faults and checks what is left. Nothing is asked of the node at
// first, since a request would wake a tenant that it had forgotten, and a
// repeat would restore a write that it had lost.
func (s *simulation) heal() error {
	s.waiting.Wait()
	s.disk.Mend()
	s.config.Log.Info("the simulation's faults stop")
	// A turn that has met a fault already fails all that join it.
	for _, tenant := range s.node.Shards.Awake() {
		_ = s.node.Shards.Do(tenant, shard.Engine, func(*shard.Shard) error { return nil })
	}
	if err := s.runFor(s.ctx, settleTime); err != nil {
		return err
	}
	if err := s.node.Folder.Flush(); err != nil {
		return fmt.Errorf("%s: the journal cannot be trimmed: %w", unfinished, err)
	}
	if err := checkFiles(s.config.Dir); err != nil {
		return err
	}
	before, err := readLogs(s.ctx, s.client)
	if err != nil {
		return fmt.Errorf("%s: a tenant cannot be read: %w", lost, err)
	}
	if err := errors.Join(checkKept(&s.history, before), checkOnce(s.plan.requests, &s.history, before)); err != nil {
		return err
	}
	if err := s.repeatAll(); err != nil {
		return err
	}
	if err := s.retryLetters(); err != nil {
		return err
	}
	return s.audit()
}

// repeatAll leaves no outcome unknown: each request is then accepted or rejected.
func (s *simulation) repeatAll() error {
	for _, r := range s.plan.requests {
		if r.traps {
			continue
		}
		err := s.history.submit(s.ctx, s.client, r)
		for try := 1; try < maxTries && (app.CodeOf(err) == app.HandlerFailed || app.CodeOf(err) == app.Conflict); try++ {
			if err := s.runFor(s.ctx, 0); err != nil {
				return err
			}
			err = s.history.submit(s.ctx, s.client, r)
		}
		switch {
		case err == nil:
		case app.CodeOf(err) != app.Rejected:
			return fmt.Errorf("%s: %v still fails: %w", unfinished, r, err)
		case len(s.history.answers[r]) > 0:
			return fmt.Errorf("%s: %v was accepted, and its repeat is rejected", twice, r)
		}
	}
	return nil
}

// retryLetters does what an operator would, until no letters are left.
func (s *simulation) retryLetters() error {
	for range maxTries {
		if err := s.runFor(s.ctx, retryTime); err != nil {
			return err
		}
		before := s.report.Letters
		for _, tenant := range tenants {
			count, err := s.client.RetryLetters(s.ctx, tenant, client.LetterFilter{}, false)
			if err != nil {
				return err
			}
			s.report.Letters += int(count)
		}
		if s.report.Letters == before {
			break
		}
	}
	return nil
}

func (s *simulation) audit() error {
	logs, err := readLogs(s.ctx, s.client)
	if err != nil {
		return err
	}
	var money int64
	for stream := range logs.streams {
		balance, err := s.history.readState(s.ctx, s.client, stream)
		if err != nil {
			return err
		}
		if stream.aggregate == "wallet" {
			money += balance
		}
	}
	s.report.Requests = len(s.plan.requests)
	for _, events := range logs.tenants {
		s.report.Events += len(events)
	}
	for _, answers := range s.history.answers {
		for _, a := range answers {
			if a.Replayed {
				s.report.Replays++
			}
		}
	}
	return errors.Join(
		checkOrder(logs), checkKept(&s.history, logs), checkOnce(s.plan.requests, &s.history, logs),
		checkKeys(s.plan.requests, s.provider), checkEndings(s.plan.requests, &s.history, logs), checkIdle(s.ctx, s.client),
		checkStates(&s.history, logs), checkMoney(&s.history, logs, money), checkVaultMoney(s.ctx, s.client, &s.history, logs),
		checkTotals(&s.history, logs), checkReadModels(s.ctx, s.client, logs),
	)
}
