// What the console reads of the HTTP API. The Go package client has the whole of each type.
declare namespace API {
  type Failure = Error & { code?: string };

  interface Schema {
    type?: string;
    format?: string;
    properties?: Record<string, Schema>;
    required?: string[];
    additionalProperties?: Schema;
  }
  interface Endpoint { name: string; payload?: Schema; access?: string }
  interface AggregateType { name: string; commands?: Endpoint[]; events?: { name: string }[] }
  interface Follower { name: string; on: { aggregate: string; event: string }[] }
  interface Manifest {
    aggregates?: AggregateType[];
    operations?: Endpoint[];
    hooks?: Endpoint[];
    rooms?: Endpoint[];
    policies?: Follower[];
    processes?: Follower[];
    feeds?: Follower[];
    read_models?: (Follower & { queries?: Endpoint[] })[];
    tables?: { transactions?: Endpoint[]; queries?: Endpoint[] };
  }
  interface Module { name: string; revision: number; hash: string; bytes: number; deployed: string; active: boolean; manifest: Manifest }

  interface Node { name: string; self: boolean; leaving: boolean; revision: number; awake: number }
  interface Cluster { nodes: Node[]; replicas: number; log_bytes: number; lagging: string[]; unverified: string[] }

  interface Tenant { name: string; bytes: number; awake: boolean; node?: string }
  interface Troubled { name: string; letters: number }
  interface Status {
    position: number;
    era?: number;
    pending: number;
    timers: number;
    letters: number;
    failing: number;
    timers_rejected: number;
    timers_given_up: number;
    ahead_seconds?: number;
  }

  interface Aggregate { id: string; version: number }
  interface State { version: number; state: unknown }
  interface Caller { role: string; subject?: string; tenant?: string }
  interface Event {
    position: number;
    id: string;
    aggregate: string;
    aggregate_id: string;
    version: number;
    type: string;
    payload: unknown;
    time: string;
    caller: Caller;
    correlation_id: string;
    causation_id: string;
  }
  interface Chain { events: Event[]; tenants: string[] }

  interface Command { aggregate: string; aggregate_id: string; command: string; payload: unknown }
  interface Timer extends Command { id: string; due: string; cron?: string; or_else?: Command; retry?: { attempts?: number } }
  interface Instance {
    process: string;
    id: string;
    status: string;
    started?: string;
    state?: unknown;
    deadlines?: { name: string; at: string }[];
    timeout_at?: string;
    letter?: string;
  }
  interface Trigger { name: string; tenant?: string; aggregate?: string; aggregate_id?: string; position?: number; payload?: unknown }
  interface Work { kind: string; handler: string; instance?: string; trigger: Trigger; attempts: number; error: string }
  interface Letter extends Work { id: string; status: string; time: string; stack?: string; reason?: string; parked?: number }
  interface Retry extends Work { id: number; due: string; stuck: boolean }
  interface Tables { module: string; applied: number; deployed: number; error?: string }
  interface Rows { columns: string[]; rows: (null | number | string | { hex: string } | { rawJSON: string })[][] }
  interface ReadModel { name: string; position: number; head: number; building: boolean; built?: number; stuck: boolean; error?: string }
}
