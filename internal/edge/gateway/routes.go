package gateway

type route struct {
	pattern string
	access  access
	place   place
	serve   func(*Gateway, *request) error
}

const (
	tenantPath = "/v1/tenants/{tenant}"
	uploadPath = "/v1/restores/{id}"
	hookPath   = "/v1/hooks/{name}"
)

var routes = []route{
	{"GET /healthz", anyone, anywhere, (*Gateway).health},
	{"GET /readyz", anyone, anywhere, (*Gateway).readiness},
	{"POST " + tenantPath + "/aggregates/{type}/{id}/{name}", declared, anywhere, (*Gateway).call},
	{"POST " + tenantPath + "/operations/{name}", declared, anywhere, (*Gateway).call},
	{"GET " + tenantPath + "/feeds/{name}", declared, reading, (*Gateway).declaredFeed},
	{"GET " + tenantPath + "/socket", declared, anywhere, (*Gateway).socket},
	{"POST " + hookPath, anyone, anywhere, (*Gateway).hook},
	{"GET " + hookPath, anyone, anywhere, (*Gateway).hook},
	{"GET /actord.js", anyone, anywhere, (*Gateway).script},
	{"POST " + tenantPath + "/batch", backend, anywhere, (*Gateway).batch},
	{"GET " + tenantPath + "/aggregates/{type}/{id}", backend, reading, (*Gateway).state},
	{"GET " + tenantPath + "/events", backend, reading, (*Gateway).events},
	{"GET " + tenantPath + "/queries/{name}", declared, reading, (*Gateway).query},
	{"POST " + tenantPath + "/queries/{name}", declared, reading, (*Gateway).query},
	{"GET " + tenantPath + "/models", backend, reading, (*Gateway).readModels},
	{"GET " + tenantPath + "/tables", backend, reading, (*Gateway).tables},
	{"POST " + tenantPath + "/sql", admin, reading, (*Gateway).sql},
	{"GET /openapi.json", backend, anywhere, (*Gateway).openAPI},
	{"GET " + tenantPath, backend, reading, (*Gateway).status},
	{"GET " + tenantPath + "/imports", backend, reading, (*Gateway).imports},
	{"GET " + tenantPath + "/timers", backend, reading, (*Gateway).timers},
	{"DELETE " + tenantPath + "/timers/{id}", backend, changing, (*Gateway).cancelTimer},
	{"GET " + tenantPath + "/processes", backend, reading, (*Gateway).processes},
	{"GET " + tenantPath + "/retries", admin, reading, (*Gateway).retries},
	{"GET " + tenantPath + "/letters", admin, reading, (*Gateway).letters},
	{"GET " + tenantPath + "/letters/{id}", admin, reading, (*Gateway).letter},
	{"POST " + tenantPath + "/letters/retry", admin, changing, (*Gateway).retryLetters},
	{"POST " + tenantPath + "/letters/{id}/retry", admin, changing, (*Gateway).retryLetter},
	{"POST " + tenantPath + "/letters/{id}/skip", admin, changing, (*Gateway).skipLetter},
	{"POST " + tenantPath + "/letters/{id}/discard", admin, changing, (*Gateway).discardLetter},
	{"GET /v1/tenants", admin, anywhere, (*Gateway).tenants},
	{"GET /v1/modules", admin, anywhere, (*Gateway).modules},
	{"POST /v1/modules", admin, anywhere, (*Gateway).deploy},
	{"GET /v1/modules/{name}", admin, anywhere, (*Gateway).modules},
	{"POST /v1/modules/{name}/rollback", admin, anywhere, (*Gateway).rollback},
	{"DELETE /v1/modules/{name}", admin, anywhere, (*Gateway).removeModule},
	{"POST " + tenantPath + "/models/{name}/rebuild", admin, changing, (*Gateway).rebuild},
	{"GET " + tenantPath + "/aggregates/{type}", backend, reading, (*Gateway).aggregates},
	{"GET " + tenantPath + "/aggregates/{type}/{id}/history", backend, reading, (*Gateway).history},
	{"GET " + tenantPath + "/chains/{id}", admin, reading, (*Gateway).chain},
	{"GET " + tenantPath + "/backup", admin, reading, (*Gateway).backup},
	{"PUT " + tenantPath, admin, uploading, (*Gateway).restore},
	{"DELETE " + tenantPath, admin, changing, (*Gateway).deleteTenant},
	{"POST /v1/restores", admin, anywhere, (*Gateway).beginRestore},
	{"PUT " + uploadPath + "/modules/{number}", admin, anywhere, (*Gateway).uploadModule},
	{"PUT " + uploadPath + "/tenants/{name}", admin, anywhere, (*Gateway).uploadTenant},
	{"POST " + uploadPath + "/renew", admin, anywhere, (*Gateway).renewRestore},
	{"POST " + uploadPath + "/finish", admin, anywhere, (*Gateway).finishRestore},
	{"DELETE " + uploadPath, admin, anywhere, (*Gateway).abandonRestore},
	{"GET /v1/deleted", admin, anywhere, (*Gateway).deleted},
	{"PUT " + tenantPath + "/deleted", admin, changing, (*Gateway).noteDeleted},
	{"PUT /v1/hold", admin, anywhere, (*Gateway).hold},
	{"DELETE /v1/hold", admin, anywhere, (*Gateway).hold},
	{"GET /v1/letters", admin, anywhere, (*Gateway).troubled},
	{"GET /v1/modules/{name}/wasm", admin, anywhere, (*Gateway).moduleFile},
	{"GET /metrics", admin, anywhere, (*Gateway).metrics},
	{"GET /{$}", anyone, anywhere, (*Gateway).console},
	{"GET /console/{name}", anyone, anywhere, (*Gateway).console},
	{"GET /v1/cluster", admin, anywhere, (*Gateway).clusterStatus},
	{"GET /v1/refused", admin, anywhere, (*Gateway).refused},
	{"POST /v1/tokens", admin, anywhere, (*Gateway).mint},
}
