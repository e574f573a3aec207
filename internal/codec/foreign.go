package codec

import (
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"reflect"
	"time"
)

// Foreign reads JSON that another system wrote, just as encoding/json does, since
// providers' own types are made for that. It adds this package's two conventions:
// an untagged field also has its name in snake case, and a duration may be text.
func Foreign[T any](data []byte) (v T, err error) {
	if len(data) == 0 {
		return v, nil
	}
	s, err := shapeOf(reflect.TypeFor[T]())
	snake := err == nil && s.impliesSnakeCase(map[*shape]bool{})
	err = json.Unmarshal(data, &v, jsonv1.DefaultOptionsV1(), jsonv1.MatchCaseSensitiveDelimiter(!snake),
		json.WithUnmarshalers(json.UnmarshalFromFunc(durationText)))
	return v, err
}

func durationText(from *jsontext.Decoder, d *time.Duration) error {
	if from.PeekKind() != '"' {
		return errors.ErrUnsupported
	}
	token, err := from.ReadToken()
	if err == nil {
		*d, err = time.ParseDuration(token.String())
	}
	return err
}

func (s *shape) impliesSnakeCase(seen map[*shape]bool) bool {
	if s == nil || seen[s] {
		return false
	}
	seen[s] = true
	for _, f := range s.fields {
		if f.snake || f.shape.impliesSnakeCase(seen) {
			return true
		}
	}
	return s.elem.impliesSnakeCase(seen)
}
