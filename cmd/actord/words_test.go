package main

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/actord/actord/internal/testkit/enginetest"
)

// This only parses, so no command runs.
func TestEveryCommandRefusesAStrayWord(t *testing.T) {
	samples := map[string]string{"type/id": "wallet/a", "revision": "1", "shell": "bash"}
	parse := func(args ...string) error {
		_, err := kong.Must(&commands{}, kong.Vars{"version": ""}).Parse(args)
		return err
	}
	for _, command := range kong.Must(&commands{}, kong.Vars{"version": ""}).Model.Leaves(false) {
		var words, flags []string
		for each := command; each.Parent != nil; each = each.Parent {
			words = slices.Insert(words, 0, each.Name)
		}
		if words[0] == "dev" {
			continue // each word must be a folder that builds
		}
		for _, argument := range command.Positional {
			words = append(words, cmp.Or(samples[argument.Name], "x"))
		}
		for _, flag := range command.Flags {
			if flag.Required {
				flags = append(flags, "--"+flag.Name+"=x")
			}
		}
		what := strings.Join(words, " ")
		require.NoError(t, parse(slices.Concat(words, flags)...), what)
		assert.ErrorContains(t, parse(slices.Concat(words, []string{"stray"}, flags)...), "stray", what)
		assert.ErrorContains(t, parse(slices.Concat(words, flags, []string{"stray"})...), "stray", what)
	}
}

func TestATokenNamesOnlyTheTenantsThatFollowTheFlag(t *testing.T) {
	for line, want := range map[string][]string{
		"token --tenant a b --subject s --tenant=c,d --tenant *": {"a", "b", "c", "d", "*"},
		"token revoke --subject s --tenant acme":                 nil,
		"token --tenant acme --subject two words":                nil,
		"token --tenant acme --subject s --role user revoke":     nil,
	} {
		var parsed commands
		_, err := kong.Must(&parsed, kong.Vars{"version": ""}).Parse(strings.Fields(line))
		if want == nil {
			require.ErrorContains(t, err, "unexpected argument", line)
		} else {
			require.NoError(t, err)
			require.Equal(t, want, []string(parsed.Token.Tenant))
		}
	}
}

func TestTheCommandLineTakesEveryIDAtANodeThatForwardsIt(t *testing.T) {
	t.Parallel()
	f := newFleet(t, loneBroker(t, syncAlways).start()).grow(2)
	f.nodes[0].deploy("internal/testkit/fixture/guest")
	f.nodes[0].cli("run", "acme", "cell/first", "add", N(1))
	entry := f.but(f.owner(f.nodes[0], "acme"))[0]
	// The commands run in this process, since so many of them would take long to start.
	cli := func(args ...string) string {
		var printed strings.Builder
		args = append(args, "--json", "--url", entry.URL, "--token", entry.Token)
		require.Zero(t, run(&terminal{t.Context(), &printed, &printed}, args), "%q: %s", args, &printed)
		return printed.String()
	}
	for _, id := range OddIDs {
		require.Contains(t, cli("run", "acme", "cell/"+id, "add", N(7)), `"version":1`, id)
		require.Contains(t, cli("state", "acme", "cell/"+id), `"total":7`, id)
		require.Equal(t, 1, strings.Count(cli("events", "acme", "--id="+id), `"Added"`), id)
	}
}
