package main

// scenario is one kind of work. Each run gets a freshly started system.
type scenario struct {
	name, about string
	systems     []string
	setup       setup
	// once is set where a run takes too long to repeat.
	once bool
	// against, if set, names the scenario whose peers this one's rates are compared with.
	against string
	run     func(*system) (metrics, error)
}

var (
	everySystem = []string{actord, workerd, restate}
	withWorkerd = []string{actord, workerd}
	alone       = []string{actord}

	withLedger = setup{modules: []string{"examples/bank", "examples/ledger"}}
	withShop   = setup{modules: []string{"bench/shop"}}
	withBoard  = setup{modules: []string{"bench/board"}}
)

// headlines is how many scenarios run by default.
const headlines = 11

var scenarios = []scenario{
	{name: "tenant", about: "Deposits, one tenant, 1,000 wallets", systems: everySystem, run: deposits(1, 1000, connections)},
	{name: "wallet", about: "Deposits, one wallet", systems: everySystem, run: deposits(1, 1, connections)},
	{name: "tenants", about: "Deposits, 1,000 tenants", systems: everySystem, run: deposits(1000, 10, connections)},
	{name: "transfers", about: "Transfers, until all are settled", systems: everySystem, run: transfers(1, 1000)},
	{name: "sends", about: "Transfers among 50 tenants", systems: everySystem, run: transfers(50, 20)},
	{name: "board", about: "Nested posts, three events each", systems: everySystem, setup: withBoard, run: posts},
	{name: "client", about: "Deposits, one client", systems: everySystem, run: deposits(1, 1000, 1)},
	{name: "paced", about: "Deposits that arrive at 1,000 a second", systems: everySystem, run: paced},
	{name: "batch", about: "Deposits through the batch endpoint and `actord import`", systems: alone, against: "tenant", run: batches},
	{name: "cold", about: "First commands to new and to sleeping tenants", systems: withWorkerd, run: cold},
	{name: "visits", about: "Every request to a new or a sleeping tenant", systems: withWorkerd, run: visits},

	{name: "token", about: "Deposits with a minted token and with the admin token", systems: alone, run: tokenCost},
	{
		name: "portfolio", about: "An app with decimals, times and maps, beside the bank", systems: alone, run: trades,
		setup: setup{modules: []string{"examples/bank", "bench/portfolio"}},
	},
	{name: "recovery", about: "A start after kill -9 with 1,000 busy tenants", systems: alone, run: recovery},
	{name: "timers", about: "100,000 timers due at one moment, 1,000 wallets", systems: alone, run: timerDrain(1000)},
	{name: "timers-wallet", about: "100,000 timers due at one moment, one wallet", systems: alone, run: timerDrain(1)},
	{name: "sleepers", about: "10,000 sleeping tenants with future timers", systems: alone, once: true, run: sleepers},
	{name: "waiting", about: "10,000 attempts that wait on a slow provider", systems: alone, run: waiting},
	{name: "ledger", about: "Deposits without and with a read model", systems: alone, run: ledgerCost},
	{name: "query", about: "Point queries", systems: withWorkerd, setup: withLedger, run: pointQueries},
	{name: "rebuild", about: "A read model built from a million events", systems: alone, once: true, run: rebuild},
	{name: "subscribers", about: "5,000 idle subscribers", systems: alone, run: subscribers},

	{name: "broadcast", about: "One event to 5,000 sockets", systems: withWorkerd, setup: withBoard, run: broadcast},
	{name: "socket", about: "Deposits over 64 sockets and over 64 HTTP connections", systems: alone, run: socketCommands},

	{name: "tables", about: "A transaction that reads a row and writes two, one tenant", systems: withWorkerd, setup: withShop, run: orders(1, 1000)},
	{name: "tables-tenants", about: "The same, 1,000 tenants", systems: withWorkerd, setup: withShop, run: orders(1000, 10)},
	{name: "watchers", about: "One change to 1,000 users who watch a query", systems: alone, setup: setup{modules: []string{"examples/todos"}}, run: watchers},
	{name: "churn", about: "A million updates of ten rows, and the file once their keys have expired", systems: alone, once: true, setup: withShop, run: churn},

	{name: "cluster", about: "One tenant on three synced replicas, and workerd on none", systems: withWorkerd, setup: setup{cluster: true}, run: replicated},
	{name: "cluster-tenants", about: "1,000 tenants on three synced replicas, and workerd on none", systems: withWorkerd, setup: setup{cluster: true}, run: spread},
	{name: "failover", about: "The longest wait while a tenant's owner ends", systems: alone, setup: setup{cluster: true}, run: failover},
	{name: "publish", about: "Deposits while their events go to three synced replicas", systems: alone, run: publishing},

	{name: "keys", about: "A tenant with 5 million keys", systems: alone, once: true, run: manyKeys},
	{name: "wallets", about: "A tenant with a million wallets", systems: alone, once: true, run: manyWallets},
	{name: "stream", about: "A stream of a million events", systems: alone, once: true, run: longStream},
	{name: "state", about: "Commands on a state of 100 KB", systems: alone, setup: withBoard, run: largeState},
	{name: "crowd", about: "50,000 tenants with 1,024 descriptors", systems: alone, once: true, setup: setup{descriptors: 1024}, run: crowd},
	{name: "console", about: "The console with 50,000 tenants and 5 million events in one", systems: alone, once: true, run: consoleAtScale},
	{
		name: "neighbours", about: "One tenant beside one that floods and one that spins", systems: alone, run: neighbours,
		setup: setup{modules: []string{"examples/bank", "internal/testkit/fixture/guest"}},
	},
}
