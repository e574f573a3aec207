package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
)

type metric struct {
	name  string
	value float64
	unit  string
}

type metrics []metric

const perSecond = "/s"

func rate(name string, value float64) metric  { return metric{name, value, perSecond} }
func ratio(name string, value float64) metric { return metric{name, value, "×"} }

func millis(name string, span time.Duration) metric { return metric{name, span.Seconds() * 1000, "ms"} }
func kilobytes(name string, bytes float64) metric   { return metric{name, bytes / 1000, "KB"} }
func memoryUse(bytes float64) metric                { return metric{"memory", bytes / (1 << 20), "MiB"} }

// figure is one metric of one system over all rounds of a scenario.
type figure struct {
	Scenario string    `json:"scenario"`
	Metric   string    `json:"metric"`
	System   string    `json:"system"`
	Unit     string    `json:"unit"`
	Median   float64   `json:"median"`
	Rounds   []float64 `json:"rounds"`
}

type report struct {
	Platform string    `json:"platform"`
	Cores    int       `json:"cores"`
	Go       string    `json:"go"`
	Workerd  string    `json:"workerd"`
	Restate  string    `json:"restate"`
	Seconds  float64   `json:"seconds_per_run"`
	Figures  []*figure `json:"figures"`
}

func newReport(o options) *report {
	return &report{
		Platform: runtime.GOOS + "/" + runtime.GOARCH, Cores: runtime.NumCPU(), Go: runtime.Version(),
		Workerd: workerdVersion, Restate: restateVersion, Seconds: o.Time.Seconds(),
	}
}

func (r *report) write(jsonPath, chartPath string) error {
	text, err := json.MarshalIndent(r, "", "  ")
	if err == nil {
		err = os.WriteFile(jsonPath, append(text, '\n'), 0o600)
	}
	if chart := r.chart(); err == nil && chart != nil {
		err = os.WriteFile(chartPath, chart, 0o600)
	}
	return err
}

func (r *report) find(scenario, metric, system string) *figure {
	for _, f := range r.Figures {
		if f.Scenario == scenario && f.Metric == metric && f.System == system {
			return f
		}
	}
	return nil
}

func (r *report) add(scenario, system string, measured metrics) {
	for _, m := range measured {
		f := r.find(scenario, m.name, system)
		if f == nil {
			f = &figure{Scenario: scenario, Metric: m.name, System: system, Unit: m.unit}
			r.Figures = append(r.Figures, f)
		}
		f.Rounds = append(f.Rounds, m.value)
		sorted := slices.Sorted(slices.Values(f.Rounds))
		f.Median = (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
	}
}

// bestPeer returns the better of the peers' figures for the same metric, or nil.
func (r *report) bestPeer(s *scenario, own *figure) (best *figure) {
	for _, system := range everySystem {
		f := r.find(own.Scenario, own.Metric, system)
		if s.against != "" && own.Unit == perSecond {
			f = r.find(s.against, "rate", system)
		}
		if f != nil && system != actord && (best == nil || f.Median > best.Median == (own.Unit == perSecond)) {
			best = f
		}
	}
	return best
}

func round(value float64) string {
	if value >= 100 {
		return humanize.Comma(int64(value + 0.5))
	}
	return fmt.Sprintf("%.3g", value)
}

func (f *figure) String() string {
	if len(f.Rounds) == 1 {
		return fmt.Sprintf("%s %s", round(f.Median), f.Unit)
	}
	return fmt.Sprintf("%s %s (%s to %s)", round(f.Median), f.Unit, round(slices.Min(f.Rounds)), round(slices.Max(f.Rounds)))
}

// print shows a scenario's medians, with the range of its rounds.
func (r *report) print(to io.Writer, s *scenario) {
	fmt.Fprintf(to, "\n%s: %s\n", s.name, s.about)
	table := tabwriter.NewWriter(to, 0, 0, 3, ' ', 0)
	for _, own := range r.Figures {
		if own.Scenario != s.name || own.System != actord {
			continue
		}
		fmt.Fprintf(table, "  %s", own.Metric)
		for _, system := range s.systems {
			if f := r.find(s.name, own.Metric, system); f != nil && len(s.systems) > 1 {
				fmt.Fprintf(table, "\t%s %s", system, f)
			} else if f != nil {
				fmt.Fprintf(table, "\t%s", f)
			}
		}
		if before := r.find(s.name, own.Metric, baseline); before != nil {
			fmt.Fprintf(table, "\t%s× %s", round(own.Median/before.Median), baseline)
		}
		if peer := r.bestPeer(s, own); peer != nil {
			fmt.Fprintf(table, "\t%s× %s", round(own.Median/peer.Median), peer.System)
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush()
}
