package openapi

import "encoding/json/v2"

// Document is the part of OpenAPI 3.0 that the API needs.
type Document struct {
	OpenAPI    string                           `json:"openapi"`
	Info       info                             `json:"info"`
	Security   []map[string][]string            `json:"security"`
	Paths      map[string]map[string]*operation `json:"paths"`
	Components components                       `json:"components"`
}

type info struct {
	Title   string `json:"title"`
	Version string `json:"version"`
}

type components struct {
	Schemas         map[string]*schema           `json:"schemas"`
	SecuritySchemes map[string]map[string]string `json:"securitySchemes"`
}

type operation struct {
	Security   []map[string][]string `json:"security,omitzero"`
	ID         string                `json:"operationId"`
	Tags       []string              `json:"tags"`
	Parameters []parameter           `json:"parameters"`
	Body       *body                 `json:"requestBody,omitzero"`
	Responses  map[string]body       `json:"responses"`
}

type parameter struct {
	Name        string           `json:"name"`
	In          string           `json:"in"`
	Description string           `json:"description,omitzero"`
	Required    bool             `json:"required,omitzero"`
	Schema      *schema          `json:"schema,omitzero"`
	Content     map[string]media `json:"content,omitzero"`
}

type body struct {
	Description string           `json:"description,omitzero"`
	Required    bool             `json:"required,omitzero"`
	Content     map[string]media `json:"content"`
}

type media struct {
	Schema *schema `json:"schema"`
}

type schema struct {
	Ref        string             `json:"$ref,omitzero"`
	AnyOf      []*schema          `json:"anyOf,omitzero"`
	Type       string             `json:"type,omitzero"`
	Format     string             `json:"format,omitzero"`
	Pattern    string             `json:"pattern,omitzero"`
	Deprecated bool               `json:"deprecated,omitzero"`
	Enum       []*string          `json:"enum,omitzero"`
	Nullable   bool               `json:"nullable,omitzero"`
	Minimum    *int64             `json:"minimum,omitzero"`
	Maximum    uint64             `json:"maximum,omitzero"`
	MinItems   *int               `json:"minItems,omitzero"`
	MaxItems   *int               `json:"maxItems,omitzero"`
	Properties map[string]*schema `json:"properties,omitzero"`
	Required   []string           `json:"required,omitempty"`
	Others     *others            `json:"additionalProperties,omitzero"`
	Items      *schema            `json:"items,omitzero"`
}

// others is the schema of an object's other members, or false if it is nil.
type others struct{ values *schema }

func (o others) MarshalJSON() ([]byte, error) {
	if o.values == nil {
		return []byte("false"), nil
	}
	return json.Marshal(o.values, json.Deterministic(true))
}
