using Workerd = import "/workerd/workerd.capnp";

# The benchmark gives the socket's address and the folder's path as flags.
const config :Workerd.Config = (
  services = [
    (name = "bank", worker = .bank),
    (name = "data", disk = (writable = true)),
    (name = "internet", network = (allow = [])),
  ],
  sockets = [(name = "http", http = (), service = "bank")],
);

const bank :Workerd.Worker = (
  modules = [(name = "worker.js", esModule = embed "worker.js")],
  compatibilityDate = "2026-11-01",
  durableObjectNamespaces = [
    (className = "Tenant", uniqueKey = "tenants", enableSql = true),
    (className = "Shop", uniqueKey = "shops", enableSql = true),
  ],
  durableObjectStorage = (localDisk = "data"),
  bindings = [
    (name = "TENANTS", durableObjectNamespace = "Tenant"),
    (name = "SHOPS", durableObjectNamespace = "Shop"),
    (name = "TOKEN", fromEnvironment = "TOKEN"),
  ],
);
