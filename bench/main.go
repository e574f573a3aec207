// Bench measures actord beside its peers, on this machine and over loopback.
// docs/performance.md gives the method.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"
)

type options struct {
	Scenarios []string      `arg:"" optional:"" help:"The scenarios to run, or all. The default is those that compare with peers."`
	List      bool          `help:"List the scenarios."`
	Rounds    int           `default:"3" help:"How often each system runs each scenario."`
	Time      time.Duration `default:"5s" help:"How long each run is measured."`
	Dir       string        `type:"existingdir" help:"A folder on the disk to measure (default: the user's cache folder)."`
	NoPeers   bool          `help:"Measure actord alone."`
	Baseline  string        `placeholder:"COMMIT" help:"Also measure actord as it was at that commit."`
	JSON      string        `type:"path" placeholder:"FILE" default:"bench-results.json" help:"Where to write all figures."`
	Chart     string        `type:"path" placeholder:"FILE" default:"bench-results.svg" help:"Where to draw the rates."`
	Isolated  bool          `hidden:""`
	Profile   string        `type:"path" placeholder:"FILE" help:"Write a CPU profile of actord's last run."`
}

func main() {
	var o options
	parsed := kong.Parse(&o, kong.Name("go run ./bench"))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o)
	stop()
	parsed.FatalIfErrorf(err)
}

func choose(names []string) ([]scenario, error) {
	if len(names) == 0 {
		return scenarios[:headlines], nil
	}
	if slices.Contains(names, "all") {
		return scenarios, nil
	}
	var chosen []scenario
	for _, name := range names {
		i := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("no scenario %q; see --list", name)
		}
		chosen = append(chosen, scenarios[i])
	}
	return chosen, nil
}

func run(ctx context.Context, o options) error {
	if o.List {
		for _, s := range scenarios {
			fmt.Printf("%-14s %s\n", s.name, s.about)
		}
		return nil
	}
	chosen, err := choose(o.Scenarios)
	if err != nil {
		return err
	}
	l, err := newLab(ctx, o)
	if err != nil {
		return err
	}
	if !o.Isolated {
		if err := l.install(); err != nil {
			return err
		}
		if ran, err := runIsolated(ctx); ran {
			return err
		}
		fmt.Fprintln(os.Stderr, "leaving out Restate, which calls its makers at start unless it has a network namespace of its own")
	} else if err := raiseLoopback(); err != nil {
		return err
	}
	if err := l.makeScratch(); err != nil {
		return err
	}
	defer os.RemoveAll(l.scratch)
	results := newReport(o)
	for _, s := range chosen {
		if err := l.runScenario(&s, results); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
		results.print(os.Stdout, &s)
	}
	return results.write(o.JSON, o.Chart)
}

// runScenario interleaves the systems, so that a drift of the machine meets all alike.
func (l *lab) runScenario(s *scenario, results *report) error {
	s.systems = slices.DeleteFunc(slices.Clone(s.systems), func(name string) bool {
		return name != actord && l.NoPeers || name == restate && !l.Isolated
	})
	if l.baseline != nil {
		s.systems = slices.Insert(s.systems, 1, baseline)
	}
	for round := 0; round < l.Rounds && (round == 0 || !s.once); round++ {
		for _, name := range s.systems {
			system, err := l.start(name, s.setup)
			if err != nil {
				return err
			}
			measured, err := s.run(system)
			system.close()
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			results.add(s.name, name, measured)
		}
	}
	return nil
}
