// Actord is the server and its command line.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/alecthomas/kong"
	completion "github.com/jotaen/kong-completion"

	"github.com/actord/actord/app"
)

type commands struct {
	Init    initCommand    `cmd:"" group:"Serve" help:"Write a new app."`
	Upgrade upgradeCommand `cmd:"" group:"Serve" help:"Bring an app's SDK up to this binary's."`
	Dev     devCommand     `cmd:"" group:"Serve" help:"Serve handlers on loopback without tokens, and redeploy them on save."`
	Serve   serveCommand   `cmd:"" group:"Serve" help:"Run the production server."`
	Build   buildCommand   `cmd:"" group:"Deploy" help:"Build a Go package of handlers to WASM."`
	Deploy  deployCommand  `cmd:"" group:"Deploy" help:"Deploy a WASM file, or a Go package of handlers."`

	Modules modulesCommand `cmd:"" group:"Deploy" help:"Work with the deployed modules."`
	Bench   benchCommand   `cmd:"" group:"Deploy" help:"Measure one tenant's throughput and latency with a module, on this disk."`

	Run    runCommand    `cmd:"" group:"Use" help:"Run or schedule one command."`
	Call   callCommand   `cmd:"" group:"Use" help:"Run one operation, or run or schedule one transaction."`
	Import importCommand `cmd:"" group:"Use" help:"Run a JSON Lines file of commands and transactions. Running it again resumes."`
	State  stateCommand  `cmd:"" group:"Use" help:"Show an aggregate's state."`
	Query  queryCommand  `cmd:"" group:"Use" help:"Ask or watch a query."`
	Events eventsCommand `cmd:"" group:"Use" help:"List a tenant's events."`

	Tenants   tenantsCommand   `cmd:"" group:"Operate" help:"Work with tenants."`
	Letters   lettersCommand   `cmd:"" group:"Operate" help:"Work with dead letters."`
	Retries   retriesCommand   `cmd:"" group:"Operate" help:"List the work that failed and will run again."`
	Timers    timersCommand    `cmd:"" group:"Operate" help:"Work with scheduled commands."`
	Processes processesCommand `cmd:"" group:"Operate" help:"List process instances."`
	Tables    tablesCommand    `cmd:"" group:"Operate" help:"Show how far a tenant's migrations have come."`
	SQL       sqlCommand       `cmd:"" name:"sql" group:"Operate" help:"Run read-only SQL on a live tenant."`
	Models    modelsCommand    `cmd:"" group:"Operate" help:"Show how far a tenant's read models have come."`
	Rebuild   rebuildCommand   `cmd:"" group:"Operate" help:"Build a tenant's read models anew from its events."`
	Backup    backupCommand    `cmd:"" group:"Operate" help:"Write all modules and tenants to a folder."`
	Restore   restoreCommand   `cmd:"" group:"Operate" help:"Bring such a folder back."`
	Check     checkCommand     `cmd:"" group:"Operate" help:"Verify a data folder or a backup."`
	Cluster   clusterCommand   `cmd:"" group:"Operate" help:"Look at a cluster."`
	Refused   refusedCommand   `cmd:"" group:"Operate" help:"List the commands from NATS that were set aside."`
	Token     tokenCommand     `cmd:"" group:"Operate" help:"Mint a token for a backend or a user."`

	Completion completion.Completion `cmd:"" help:"Set up completion for bash, zsh or fish."`
	Version    kong.VersionFlag      `env:"-" help:"Print the version."`
}

// terminal is what a command runs in.
type terminal struct {
	ctx      context.Context
	out, err io.Writer
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(run(&terminal{ctx, os.Stdout, os.Stderr}, os.Args[1:]))
}

func run(t *terminal, args []string) (exitCode int) {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	helped := false
	parser := kong.Must(&commands{},
		kong.Name("actord"), kong.Description("A self-hosted runtime for durable actors: WASM handlers on one SQLite file per tenant."),
		kong.DefaultEnvars("ACTORD"), kong.PostBuild(keepStandingVariables), kong.Writers(t.out, t.err), kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
		kong.Vars{"version": version()}, kong.Exit(func(int) { helped = true }))
	completion.Register(parser)
	if helped {
		return 0
	}
	parsed, err := parser.Parse(args)
	if helped {
		return 0
	}
	if err != nil {
		fmt.Fprintf(t.err, "actord: %v\nSee `actord --help`.\n", err)
		return 2
	}
	if err := parsed.Run(t); err != nil {
		fmt.Fprintf(t.err, "actord: %s%s\n", printable(err.Error()+rejectionData(err), true), hint(err))
		return 1
	}
	return 0
}

// keepStandingVariables leaves variables to servers' settings and to those that find a server.
// One for --force or --key would go on applying to commands that it was never meant for.
func keepStandingVariables(parser *kong.Kong) error {
	return kong.Visit(parser.Model, func(visited kong.Visitable, next kong.Next) error {
		if command, ok := visited.(*kong.Node); ok && command.Name != "dev" && command.Name != "serve" {
			for _, flag := range command.Flags {
				if !slices.Contains([]string{"url", "token", "data"}, flag.Name) {
					flag.Envs, flag.Tag.Envs = nil, nil
				}
			}
		}
		return next(nil)
	})
}

func rejectionData(err error) string {
	if data := app.AsError(err, "").Data; len(data) > 0 {
		return " " + string(data)
	}
	return ""
}

// endedToken matches the refusals of a token that was good once.
var endedToken = regexp.MustCompile(`the token (has expired|ended)`)

func hint(err error) string {
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return "\nStart a server with `actord dev DIR` or `actord serve`, or set ACTORD_URL."
	case errors.Is(err, syscall.EADDRINUSE):
		return "\nStop what is listening there, or pass another --listen."
	case app.CodeOf(err) == app.Unauthorized && endedToken.MatchString(err.Error()):
		return "\nPass a new token; `actord token` mints one."
	case app.CodeOf(err) == app.Unauthorized:
		return "\nSet ACTORD_TOKEN. The admin token is in the file admin-token of the server's data folder."
	default:
		return ""
	}
}

// version is what the go command has stamped: a tag, or a commit with its time.
func version() string {
	info, _ := debug.ReadBuildInfo()
	return fmt.Sprintf("actord %s (%s, ABI %d)", info.Main.Version, info.GoVersion, app.ABIVersion)
}
